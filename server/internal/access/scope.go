package access

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

const maxScope = 100 // services of a token, and namespaces

// Sees reports whether a service in a namespace is within the caller's token. Every other check of a token's
// limits comes to this one. "" is any, none or unknown, and so is outside each limit.
func (c *Caller) Sees(service, namespace string) bool {
	within := func(limit []string, name string) bool { return len(limit) == 0 || slices.Contains(limit, name) }
	return within(c.Services, service) && within(c.Namespaces, namespace)
}

// Covers reports whether the caller sees every process that a target could ever match.
func (c *Caller) Covers(t *probes.Target) bool { return c.Sees(t.Service, t.Namespace) }

// Permit refuses a target that the caller does not cover.
func (c *Caller) Permit(t *probes.Target) error {
	if c.Covers(t) {
		return nil
	}
	var needs []string
	if len(c.Services) > 0 {
		needs = append(needs, "a target.service among: "+strings.Join(c.Services, ", "))
	}
	if len(c.Namespaces) > 0 {
		needs = append(needs, "a target.namespace among: "+strings.Join(c.Namespaces, ", "))
	}
	return problem.Forbidden("this token needs %s", strings.Join(needs, "; and "))
}

// limit gives a new token the services and namespaces that were asked for.
func limit(t *probes.Token, ask probes.NewToken) (err error) {
	if t.Services, err = tidyLimit("services", ask.Services, t.Role, strings.TrimSpace); err != nil {
		return err
	}
	t.Namespaces, err = tidyLimit("namespaces", ask.Namespaces, t.Role, KubernetesName)
	if i := slices.IndexFunc(t.Namespaces, func(name string) bool { return strings.ContainsAny(name, "*?[, ") }); i >= 0 {
		return problem.Invalid("namespaces", "%q cannot be a namespace; list each by its whole name", t.Namespaces[i])
	}
	return err
}

func tidyLimit(field string, typed []string, role probes.Role, tidy func(string) string) (names []string, _ error) {
	for _, name := range typed {
		names = append(names, tidy(name))
	}
	switch {
	case len(names) > 0 && role != probes.RoleViewer && role != probes.RoleProber:
		return nil, problem.Invalid(field, "only a viewer or a prober can be limited to %s", field)
	case len(names) > maxScope || slices.ContainsFunc(names, func(name string) bool { return !GoodName(name) }):
		return nil, problem.Invalid(field, "%s takes up to %d names of 1 to %d printable characters", field, maxScope, maxName)
	}
	return names, nil
}

// KubernetesName evens out how a namespace, a workload or a pod was typed. Their names are in lower case.
func KubernetesName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
