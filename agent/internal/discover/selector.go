package discover

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Selection is the processes that an agent may see: those that any one of its selectors matches.
type Selection struct {
	all           bool
	pids          []int
	exes, cgroups []*regexp.Regexp
	namespaces    []*regexp.Regexp
	pods          Pods // nil without Kubernetes

	// The last elements of exes, for a process whose path is hidden. anyName stands for those that are a lone star.
	names   []*regexp.Regexp
	anyName bool
}

// Select parses selectors: pid=N, exe=GLOB, cgroup=GLOB, namespace=GLOB or all.
func Select(selectors ...string) (Selection, error) {
	var s Selection
	for _, text := range selectors {
		kind, value, _ := strings.Cut(text, "=")
		kind, value = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(value)
		var err error
		switch {
		case kind == "all" && value == "":
			s.all = true
		case kind == "pid":
			pid, bad := strconv.Atoi(value)
			if bad != nil || pid <= 0 {
				return s, fmt.Errorf("selector %q: a pid is a number from 1", text)
			}
			s.pids = append(s.pids, pid)
		case kind == "exe" && value != "":
			s.exes, err = appendGlob(s.exes, value, "$")
			if name := path.Base(value); name == "*" {
				s.anyName = true
			} else if err == nil {
				s.names, err = appendGlob(s.names, name, "$")
			}
		case kind == "cgroup" && value != "":
			s.cgroups, err = appendGlob(s.cgroups, strings.TrimSuffix(value, "/"), "(/|$)")
		case kind == "namespace" && value != "" && !strings.ContainsAny(value, "/, "):
			s.namespaces, err = appendGlob(s.namespaces, strings.ToLower(value), "$")
		default:
			return s, fmt.Errorf("selector %q is not pid=N, exe=GLOB, cgroup=GLOB, namespace=GLOB or all", text)
		}
		if err != nil {
			return s, fmt.Errorf("selector %q: %w", text, err)
		}
	}
	return s, nil
}

// WithPIDs returns a selection that also has these processes.
func (s Selection) WithPIDs(pids ...int) Selection {
	s.pids = slices.Concat(s.pids, pids)
	return s
}

// WithPods returns a selection whose processes are named by their pods.
func (s Selection) WithPods(pods Pods) Selection {
	s.pods = pods
	return s
}

// NeedsPods reports whether a selector names a namespace.
func (s Selection) NeedsPods() bool { return len(s.namespaces) > 0 }

var globPart = regexp.MustCompile(`(?s)\[[^]]+\]|.`)

// appendGlob adds a pattern for paths. Unless it starts with a slash, it may
// begin at any element. As in find -path, a star matches slashes too.
func appendGlob(list []*regexp.Regexp, glob, end string) ([]*regexp.Regexp, error) {
	start := "(?s)/"
	if strings.HasPrefix(glob, "/") {
		start = "(?s)^"
	}
	star := ".*"
	if !strings.Contains(glob, "/") {
		star = "[^/]*" // or exe=shop* would select everything under /opt/shop
	}
	re, err := regexp.Compile(start + globPart.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part == "*":
			return star
		case part == "?":
			return "[^/]"
		case len(part) > 2 && part[0] == '[':
			return strings.Replace(part, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(part)
	}) + end)
	return append(list, re), err
}

// byPIDAlone reports whether no process that starts later can match.
func (s Selection) byPIDAlone() bool {
	return !s.all && len(s.exes)+len(s.cgroups)+len(s.namespaces) == 0
}

func matchesAny(patterns []*regexp.Regexp, paths ...string) bool {
	for _, re := range patterns {
		for _, path := range paths {
			if re.MatchString(path) {
				return true
			}
		}
	}
	return false
}
