package look

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// attempts is how often something that changes under us is read before it is given up.
const attempts = 8

// run runs a program, and returns its record.
func (p *Process) run(program *plan.Outside, address uint64, from vm.Memory) (data []byte, err error) {
	instance := vm.NewInstance(program.Code, vm.Options{
		Now:  func() uint64 { return uint64(monotonic()) },
		Send: func(record []byte) bool { data = bytes.Clone(record); return true },
	})
	err = p.machine.Run(instance, vm.Hit{Start: program.Start, Registers: plan.Inputs(p.bias, address), Memory: from})
	if err == nil && data == nil {
		err = errors.New("the program made no record")
	}
	return data, err
}

// decode returns the values in a record. advice rewords what they say to the user of a probe.
func decode(program *plan.Outside, data []byte, advice *strings.Replacer) ([]probes.Value, error) {
	s, err := record.NewDecoder(&program.Schema).Decode(data)
	if err != nil {
		return nil, err
	}
	values := slices.Concat(s.Watches, s.Args, s.Locals)
	reword(values, advice)
	return values, nil
}

func reword(values []probes.Value, advice *strings.Replacer) {
	for i := range values {
		if why := values[i].Unavailable; why != nil {
			values[i].Unavailable = &probes.Note{Code: why.Code, Reason: advice.Replace(why.Reason)}
		}
		for _, part := range []*probes.Value{values[i].Key, values[i].Initial} {
			if part != nil {
				one := []probes.Value{*part}
				reword(one, advice)
				*part = one[0]
			}
		}
		reword(values[i].Children, advice)
	}
}

// collections counts those that have ended.
//
// The collector does not know of the pointers that we have read. Between our
// reading one and following it, the program may drop it, and the memory may be
// given to another object. That takes the end of a collection, so a reading is
// good if this count is the same after it as before.
func (p *Process) collections() uint32 {
	var count [4]byte
	if c := p.collector; c != nil {
		p.memory.Read(count[:], c.Addr+p.bias+uint64(c.Count))
	}
	return le.Uint32(count[:])
}
