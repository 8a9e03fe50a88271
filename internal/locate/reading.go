package locate

import (
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/probes"
)

// Reading says how to read the variables at a site. Its terms are made of
// constants, Bias, CFA, registers (Fetch, by DWARF's number), memory (Peek) and what keepers have saved (Kept).
type Reading struct {
	Pool *term.Pool
	// Guard is the truth value of the place's being reached. It needs no keeper.
	Guard term.ID
	// Variables are in the order of their declarations, without those that others hide.
	Variables []Variable
	// Dict is the address of a generic function's dictionary, or nil.
	Dict    *Value
	Keepers []Keeper
	// Unsettled, if set, says why package variables must not be read.
	Unsettled *probes.Note
}

// Keeper is an emulated instruction that every path to the site passes, and what it saves.
type Keeper struct {
	PC    uint64
	Terms []term.ID
}

// Variable is one that is in scope.
type Variable struct {
	Name          string
	Type          *gobin.Type // nil if the build does not describe it
	Line          int         // of its declaration
	Param, Result bool
	DictIndex     int // the slot of the dictionary that has its real type, or -1
	// Now is its present value, and Initial the one with which it was passed or declared.
	Now, Initial Value
}

// Value is in memory at Address, or is made of Words, unless it is Missing altogether.
type Value struct {
	Missing *probes.Note
	Address term.ID
	Words   []Word
	// Stale are the pointers that the program has let go of.
	Stale []Stale
}

// Word is a leaf of a value.
type Word struct {
	gobin.Leaf
	Term    term.ID
	Missing *probes.Note
}

// Stale is a pointer that may be followed if it is nil or leads into the
// executable, or if there has been no collection and no move of the stack since
// a keeper ran. Pointer is term.Unknown for those within a variable in memory, and Keeper may be -1.
type Stale struct {
	Pointer term.ID
	Keeper  int
}

// Whole reports whether all that is shown of a value is there, barring a collection.
func (v *Value) Whole() bool {
	return v.Missing == nil && !slices.ContainsFunc(v.Stale, func(s Stale) bool { return s.Keeper < 0 }) &&
		!slices.ContainsFunc(v.Words, func(w Word) bool { return w.Missing != nil && w.Missing != noCapacity })
}

// Why a value is missing.
var (
	OptimizedOut = &probes.Note{Code: probes.OptimizedOut, Reason: "the compiler does not keep it here"}
	InFloat      = &probes.Note{
		Code: probes.FloatRegister, Reason: "it is in a floating-point register, which BPF cannot read, and the function has not stored it",
	}
	Freed = &probes.Note{Code: probes.Freed, Reason: "the program no longer holds it, so its memory may have been given to another object"}

	noCapacity = &probes.Note{Code: probes.OptimizedOut, Reason: "the compiler does not keep the slice's capacity here"}
	noType     = &probes.Note{Code: probes.OptimizedOut, Reason: "the compiler has left it out of the build, type and all"}
	uncaptured = &probes.Note{
		Code: probes.OptimizedOut, Reason: "it belongs to the function around this one, and the closure does not capture it",
	}
	unproven = &probes.Note{Code: probes.Unproven, Reason: "its last assignment cannot be traced in the optimised code"}
	behind   = &probes.Note{
		Code:   probes.Unproven,
		Reason: "the compiler has merged the stores of the lines around this one, so memory may not be as the source has it here",
	}
)

// Want says which of a variable's values a probe uses, and so may cost a keeper.
type Want struct{ Now, Initial bool }

// Read returns the recipes for a site's variables. With a nil want there are no keepers.
func (s *Site) Read(want func(name string, t *gobin.Type) Want) (*Reading, error) {
	f, err := s.locator.function(s.Func)
	if err != nil {
		return nil, err
	}
	return f.read(s, want), nil
}

func (f *function) read(s *Site, want func(name string, t *gobin.Type) Want) *Reading {
	r := &reader{viewpoint: f.viewpoint(s.inst, s.suspended), Reading: &Reading{Pool: term.NewPool()}, step: s.step}
	moment, guard, scope, known := f.moment(s)
	var sought []soughtVariable
	var dict *soughtValue
	if known {
		sought, dict = f.fromSource(moment, scope, s.suspended)
	} else {
		sought, dict = f.fromDebugInfo(s, unprovenWithout(f.noSource))
	}
	if moment.Behind {
		r.Unsettled = behind
	}
	if want != nil {
		r.chooseKeepers(wanted(sought, dict, want))
	}
	r.Guard = r.build(need{term: guard, size: 8}, nil)
	for _, v := range sought {
		v.Now, v.Initial = r.value(v.now), r.value(v.initial)
		r.Variables = append(r.Variables, v.Variable)
	}
	if dict != nil {
		r.Dict = new(r.value(*dict))
	}
	return r.Reading
}

func unprovenWithout(why error) *probes.Note {
	if why == nil {
		return &probes.Note{Code: probes.Unproven, Reason: "the source cannot be followed to here in the optimised code"}
	}
	return &probes.Note{
		Code: probes.Unproven, Reason: fmt.Sprintf("only the source can show that it has not been assigned since, and %v", why),
	}
}

// wanted returns the values for which keepers may be spent. An unproven variable is shown with its initial value.
func wanted(sought []soughtVariable, dict *soughtValue, want func(string, *gobin.Type) Want) (list []soughtValue) {
	generic := false
	for _, v := range sought {
		if v.Type == nil {
			continue
		}
		w := want(v.Name, v.Type)
		if w.Now {
			list, generic = append(list, v.now), generic || v.DictIndex >= 0
		}
		if w.Initial || w.Now && v.now.isUnproven() {
			list = append(list, v.initial)
		}
	}
	if generic && dict != nil {
		list = append(list, *dict)
	}
	return list
}

// declared identifies a variable within a copy of a function.
type declared struct {
	name string
	line int
}

// hintLines is how far from a line to look for one where a variable can be read.
const hintLines = 40

// ReadableAt returns the nearest other line of a site's function at which a variable can be read, or 0.
func (s *Site) ReadableAt(v Variable) (best int) {
	f, err := s.locator.function(s.Func)
	if err != nil || s.step == 0 {
		return 0
	}
	here := &f.program.Steps[s.step]
	away := func(line int) int { return max(2*(here.Mark.Line-line), 2*(line-here.Mark.Line)+1) }
	for step := range f.program.Steps {
		other := &f.program.Steps[step]
		if other.Mark == nil || other.Copy != here.Copy || other.Mark.Line == here.Mark.Line || other.Mark.Line < v.Line {
			continue
		}
		line := other.Mark.Line
		if away(line) <= 2*hintLines && (best == 0 || away(line) < away(best)) && s.locator.readableAt(f, step)[declared{v.Name, v.Line}] {
			best = line
		}
	}
	return best
}

func (l *Locator) readableAt(f *function, step int) map[declared]bool {
	if f.readable[step] != nil {
		return f.readable[step]
	}
	f.readable[step] = map[declared]bool{}
	if sites, _ := l.sitesOfMark(f, step); len(sites) > 0 {
		if r, err := sites[0].Read(func(string, *gobin.Type) Want { return Want{Now: true} }); err == nil {
			for _, v := range r.Variables {
				f.readable[step][declared{v.Name, v.Line}] = v.Now.Whole()
			}
		}
	}
	return f.readable[step]
}
