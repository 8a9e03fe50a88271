package discover

import (
	"bytes"
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Identity is what a process is called. In a pod it can change: the pod may become known late, or be relabelled.
type Identity struct {
	Service string // empty while it depends on a pod that is not known
	probes.PodNames
	PodLabels           map[string]string
	ContainerID, PodUID string
}

// Identity returns the present one, which is never changed in place.
func (p *Process) Identity() *Identity { return p.identity.Load() }

// Pods is what Kubernetes says of this host's pods. pods.Node describes the methods.
type Pods interface {
	Find(podUID, containerID string) (names probes.PodNames, labels map[string]string, ok bool)
	Version() uint64
	Problem(unknown int) string
}

// identify names a process by its cgroups, and reports whether that is news. pods is nil without Kubernetes.
func (p *Process) identify(cgroups []string, pods Pods) (changed bool) {
	was, now := cmp.Or(p.Identity(), &Identity{}), Identity{}
	now.ContainerID, now.PodUID = containerOf(cgroups)
	fallback := filepath.Base(p.Path)
	if pods != nil && now.PodUID != "" {
		var known bool
		now.PodNames, now.PodLabels, known = pods.Find(now.PodUID, now.ContainerID)
		// A process can outlive its pod's object, and its container's place in the status.
		if !known && now.PodUID == was.PodUID {
			now.PodNames, now.PodLabels = was.PodNames, was.PodLabels
		}
		if now.Container == "" && now.ContainerID == was.ContainerID {
			now.Container = was.Container
		}
		fallback = now.Workload
	}
	name := cmp.Or(p.ownService, fallback)
	// The name comes back from the server in probes, so it must survive JSON unchanged.
	now.Service = strings.ToValidUTF8(name[:min(len(name), maxServiceName)], "?")
	p.identity.Store(&now)
	return now.Service != was.Service || now.PodNames != was.PodNames || !maps.Equal(now.PodLabels, was.PodLabels) ||
		now.ContainerID != was.ContainerID || now.PodUID != was.PodUID
}

const maxServiceName = 200

// ownService returns the service that an environment names, if it does.
func ownService(environ []byte) string {
	lookup := func(prefix string) string {
		for pair := range bytes.SplitSeq(environ, []byte{0}) {
			if value, ok := bytes.CutPrefix(pair, []byte(prefix)); ok {
				return string(bytes.TrimSpace(value))
			}
		}
		return ""
	}
	return cmp.Or(lookup("BORESCOPE_SERVICE="), lookup("OTEL_SERVICE_NAME="), serviceAttribute(lookup("OTEL_RESOURCE_ATTRIBUTES=")))
}

// serviceAttribute reads KEY=VALUE,KEY=VALUE as OpenTelemetry's Go SDK does: the last of a key counts,
// and a value is percent-decoded if it can be.
func serviceAttribute(attributes string) (service string) {
	for pair := range strings.SplitSeq(attributes, ",") {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || strings.TrimSpace(key) != "service.name" {
			continue
		}
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		service = strings.TrimSpace(value)
	}
	return service
}
