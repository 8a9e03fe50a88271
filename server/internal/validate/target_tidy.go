package validate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

// minBuild is how many digits of a build's hash name it.
const minBuild = 7

var isBuildPrefix = regexp.MustCompile(`^[0-9a-f]{7,64}$`).MatchString

// TidyTarget evens out how a target was typed, and refuses one that is malformed or that names nothing.
func TidyTarget(t *probes.Target) error {
	if err := TidyFilter(t); err != nil {
		return err
	}
	if t.Service+t.Host+t.Build == "" && len(t.Labels) == 0 && t.PID == 0 && !namesPods(t) {
		return problem.Invalid("target",
			"target needs at least one of service, host, labels, pid, build, namespace, workload, pod and pod_labels")
	}
	return nil
}

// TidyFilter is TidyTarget for a list, where to name nothing is to ask for everything.
func TidyFilter(t *probes.Target) (err error) {
	t.Service, t.Host = strings.TrimSpace(t.Service), strings.TrimSpace(t.Host)
	t.Build = strings.ToLower(strings.TrimSpace(t.Build))
	for _, name := range []*string{&t.Namespace, &t.Workload, &t.Pod} {
		*name = access.KubernetesName(*name)
	}
	names := []string{t.Service, t.Host, t.Namespace, t.Workload, t.Pod}
	switch {
	case t.PID < 0:
		return problem.Invalid("target.pid", "target.pid is %d; a pid is positive", t.PID)
	case t.Build != "" && !isBuildPrefix(t.Build):
		return problem.Invalid("target.build",
			"target.build is %.70q; it must be a build's hash as `borescope ps` shows it, of %d to 64 hex digits", t.Build, minBuild)
	case slices.ContainsFunc(names, badName):
		return problem.Invalid("target",
			"a service, a host, a namespace, a workload and a pod may each have up to 253 printable characters")
	case strings.Contains(t.Workload+t.Pod, "/"):
		return problem.Invalid("target", "a workload or a pod is a name alone, with no kind or namespace before a slash")
	}
	if t.Labels, err = tidyLabels("target.labels", t.Labels); err != nil {
		return err
	}
	t.PodLabels, err = tidyLabels("target.pod_labels", t.PodLabels)
	return err
}

func badName(name string) bool { return name != "" && !access.GoodName(name) }

// tidyLabels returns nil for none.
func tidyLabels(field string, typed map[string]string) (map[string]string, error) {
	if len(typed) == 0 {
		return nil, nil
	}
	if len(typed) > maxLabels {
		return nil, problem.Invalid(field, "%s has %d labels, and the limit is %d", field, len(typed), maxLabels)
	}
	labels := make(map[string]string, len(typed))
	for key, value := range typed {
		if badName(key) || badName(value) {
			return nil, problem.Invalid("target", "a label's key and value may each have up to 253 printable characters")
		}
		labels[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if len(labels) < len(typed) {
		return nil, problem.Invalid(field, "%s has one key twice, with different spaces around it", field)
	}
	return labels, nil
}
