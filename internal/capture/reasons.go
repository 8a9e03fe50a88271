package capture

import (
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Reasons numbers the ways in which a program's evaluations can fail.
type Reasons struct {
	list   []probes.Note
	number map[probes.Note]int
}

// Add returns a reason's number, which is never 0.
func (r *Reasons) Add(n probes.Note) int {
	if r.number == nil {
		r.number = map[probes.Note]int{}
	}
	if r.number[n] == 0 {
		r.list = append(r.list, n)
		r.number[n] = len(r.list) + vm.ReasonUnfinished
	}
	return r.number[n]
}

// Get returns the reason with a number.
func (r *Reasons) Get(number uint64) probes.Note {
	if i := number - vm.ReasonUnfinished - 1; i < uint64(len(r.list)) {
		return r.list[i]
	}
	return probes.Note{Code: probes.Unreadable, Reason: "the call's end was not seen, so it could not be judged"}
}
