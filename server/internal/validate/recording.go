package validate

import (
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

func tidyWithin(s *probes.Spec) error {
	w := s.Within
	if w == nil {
		return nil
	}
	if strings.TrimSpace(w.When) == "" {
		w.When = "" // otherwise left as typed, for a refusal's column to count in
	}
	switch w.Function = strings.TrimSpace(w.Function); {
	case w.Function == "" && w.When == "":
		s.Within = nil
	case w.Function == "":
		return problem.Invalid("within.function", "within needs the function whose arguments its condition reads")
	case len(w.Function) > maxPlace:
		return problem.Invalid("within.function", "within.function is over the limit of %d bytes", maxPlace)
	}
	return nil
}

func tidyRecord(s *probes.Spec) error {
	if refusal := s.CheckRecord(); refusal != nil {
		return refusal
	}
	if s.Record != nil && *s.Record == (probes.Record{}) {
		*s.Record = probes.DefaultRecord()
	}
	return nil
}
