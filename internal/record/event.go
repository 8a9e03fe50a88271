package record

import (
	"errors"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// ErrUnborn is the decoder's error for a statement that began to make an error and did not finish, as when it panics.
var ErrUnborn = errors.New("an error's statement did not run to its end")

// reportEvent mends a snapshot whose two records are not a call's entry and its end.
func reportEvent(s *probes.Snapshot, start, end *record) {
	for _, r := range []*record{start, end} {
		if r != nil && r.block != nil && r.layout.Repeats != nil {
			s.Repeats += r.word(*r.layout.Repeats)
		}
	}
	if start.layout.Event == capture.Pass {
		return
	}
	s.DurationNS = 0
	if s.EntryUnseen = start.layout.Event == capture.UnseenEntry; s.EntryUnseen {
		return
	}
	s.Time, s.Outcome, s.ReturnLine = start.at.UTC(), "", 0
	if start.layout.Event == capture.Panicking && end != nil && end.Kind != vm.KindUnfinished {
		s.Recovered = new(end.Kind == vm.KindReturned)
	}
}

// lacksError reports whether records are of a birth that was not seen through, and so have no error to show.
func lacksError(start, end *record) bool {
	return start.layout.Event == capture.Birth && (start.block == nil || end != nil && end.block == nil)
}
