package validate

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

// What one probe may hold.
const (
	maxTTL    = 30 * 24 * time.Hour
	maxPlace  = 4096 // bytes of a place
	maxLabels = 64
	minRate   = 0.0001
)

// Tidy checks all that can be checked of a spec without a build, fills in its
// defaults and evens out how it was typed. It returns the probe's ttl.
func Tidy(s *probes.Spec) (time.Duration, error) {
	checks := []func(*probes.Spec) error{
		tidyTarget, TidyPlace, tidyOptions, tidyMetric, tidyWithin, tidyRecord, tidyExpressions, checkLimits,
	}
	for _, check := range checks {
		if err := check(s); err != nil {
			return 0, err
		}
	}
	if s.TTL = strings.TrimSpace(s.TTL); s.TTL == "" {
		s.TTL = "1h"
	}
	ttl, err := access.ParseTTL(s.TTL)
	if err == nil && ttl > maxTTL {
		err = problem.Invalid("ttl", "ttl is %.40s, and the limit is %.0fh (%.0f days); you can extend a probe later",
			s.TTL, maxTTL.Hours(), maxTTL.Hours()/24)
	}
	return ttl, err
}

func tidyTarget(s *probes.Spec) error { return TidyTarget(&s.Target) }

// TidyPlace is the part of Tidy that concerns the place.
func TidyPlace(s *probes.Spec) error {
	s.Function, s.File, s.FunctionPattern = strings.TrimSpace(s.Function), strings.TrimSpace(s.File), strings.TrimSpace(s.FunctionPattern)
	if (s.Function == "") != (s.File == "") && s.Line == 0 { // FILE:LINE, as a suggestion gives it, may come in either field
		if place, _ := catalog.ParsePlace(s.Function + s.File); strings.HasSuffix(place.File, ".go") {
			s.Function, s.File, s.Line = "", place.File, place.Line
		}
	}
	places := 0
	for _, given := range []bool{s.Function != "", s.File != "" || s.Line != 0, s.FunctionPattern != ""} {
		if given {
			places++
		}
	}
	s.On = word(s.On)
	switch refusal := catalog.CheckOn(s); {
	case refusal != nil:
		return refusal
	case places > 1 || places == 0 && s.On == "":
		return problem.Invalid("function",
			`a probe needs exactly one place: function, or file and line, or function_pattern; or else on "error" or "panic"`)
	case s.File == "" && s.Line != 0:
		return problem.Invalid("file", "line needs a file")
	case s.File != "" && s.Line < 1:
		return problem.Invalid("line", "file needs a line, from 1")
	case len(s.Function)+len(s.File)+len(s.FunctionPattern) > maxPlace:
		return problem.Invalid("function", "the place is over the limit of %d bytes", maxPlace)
	}
	if _, err := regexp.Compile(s.FunctionPattern); err != nil {
		return problem.Invalid("function_pattern", "function_pattern is not an RE2 pattern: %v", err)
	}
	return nil
}

func word[T ~string](w T) T { return T(strings.ToLower(strings.TrimSpace(string(w)))) }

func tidyOptions(s *probes.Spec) error {
	switch s.At = word(s.At); {
	case s.File != "" && s.At != "":
		return problem.Invalid("at", "at is for method probes; a line probe fires just before its line")
	case s.File == "" && s.At == "" && s.On == "":
		s.At = probes.AtCall
	case s.At != "" && s.At != probes.AtCall && s.At != probes.AtEntry:
		return problem.Invalid("at", `at is %.40q; it must be "call" or "entry"`, s.At)
	}
	var allow []probes.Code
	for _, code := range s.Allow {
		if code = word(code); code != probes.NoTarget && code != probes.Inlined && code != probes.AlreadyTraced {
			return problem.Invalid("allow", `allow has %.40q; it may have "no_target", "inlined" and "already_traced"`, code)
		}
		if !slices.Contains(allow, code) {
			allow = append(allow, code)
		}
	}
	s.Allow = allow
	return nil
}

func tidyExpressions(s *probes.Spec) error {
	if len(s.Watch) == 0 {
		s.Watch = nil
	}
	if strings.TrimSpace(s.When) == "" {
		s.When = "" // otherwise left as typed, for a refusal's column to count in
	}
	if refusal := expr.Check(*s); refusal != nil {
		return refusal
	}
	return nil
}

func checkLimits(s *probes.Spec) error {
	l, most := s.Limits, probes.MaxLimits()
	for _, limit := range []struct {
		name              string
		value, least, top float64
		offAtZero         bool
	}{
		{"rate", l.Rate, minRate, most.Rate, false},
		{"burst", float64(l.Burst), 1, float64(most.Burst), false},
		{"snapshots", float64(l.Snapshots), 1, float64(most.Snapshots), false},
		{"depth", float64(l.Depth), 0, float64(most.Depth), false},
		{"items", float64(l.Items), 0, float64(most.Items), false},
		{"string", float64(l.String), 0, float64(most.String), false},
		{"frames", float64(l.Frames), 0, float64(most.Frames), false},
		{"cpu_budget", l.CPUBudget, 0, most.CPUBudget, true},
		{"instances", float64(l.Instances), 0, float64(most.Instances), true},
		{"fleet_rate", l.FleetRate, minRate, most.FleetRate, true},
	} {
		if (limit.value != 0 || !limit.offAtZero) && (limit.value < limit.least || limit.value > limit.top) {
			return problem.Invalid("limits."+limit.name, "limits.%s is %.10g; it must be from %.10g to %.10g",
				limit.name, limit.value, limit.least, limit.top)
		}
	}
	return nil
}
