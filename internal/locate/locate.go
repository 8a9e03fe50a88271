// Package locate finds the sites that stand for a place in the source, and says
// where each variable is at one, with its proof.
//
// A binary does not record assignments: its debug info names the values that a
// variable has at some time, while the code runs ahead of the source or behind it.
// So a variable has two witnesses. The source says which value it has at a line,
// and the machine code says which place holds that value, if any does.
//
//	steps    the source, as small steps over words
//	machine  the term in each register and slot, at each instruction
//	outline  the calls, stores and branches, which keep the source's order
//	match    the steps laid over the outline: where each line starts, and its variables as terms
//
// This package then picks an instruction for the line, and a recipe for each
// term: read it from a place, compute it from others, or have a keeper save it
// at an earlier instruction. Without source there are only the outline's own
// lines, and the values with which variables start.
package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/source"
)

// Locator answers for one build. It is not safe for concurrent use.
type Locator struct {
	bin     *gobin.Binary
	sources *steps.Sources
	// recent are the functions last analysed, oldest first, which have so many instructions.
	recent []*function
	insts  int
	// vanished says which functions have calls that left no code.
	vanished map[*steps.Function]bool
}

// maxCachedInsts bounds the analyses that are kept. Each instruction takes a few kilobytes.
const maxCachedInsts = 16 << 10

// New returns a locator. The source may be nil.
func New(bin *gobin.Binary, files source.Files) *Locator {
	return &Locator{bin: bin, sources: steps.NewSources(files), vanished: map[*steps.Function]bool{}}
}

// Binary returns the build.
func (l *Locator) Binary() *gobin.Binary { return l.bin }

// Retry reads the same source through files from now on, and asks again for what was missing.
func (l *Locator) Retry(files source.Files) {
	if l.sources.Retry(files) {
		clear(l.vanished)
	}
	l.recent = slices.DeleteFunc(l.recent, func(f *function) bool {
		stale := files != nil && f.lacksSource
		if stale {
			l.insts -= len(f.Insts)
		}
		return stale
	})
}

// function returns the analysis of a function, or why it cannot be probed.
func (l *Locator) function(fn *gobin.Func) (*function, error) {
	if i := slices.IndexFunc(l.recent, func(f *function) bool { return f.Func.Entry == fn.Entry }); i >= 0 {
		return l.recent[i], nil
	}
	f, err := analyse(l.bin, fn, l.sources)
	if err != nil {
		return nil, err
	}
	for l.insts += len(f.Insts); l.insts > maxCachedInsts && len(l.recent) > 0; l.recent = slices.Delete(l.recent, 0, 1) {
		l.insts -= len(l.recent[0].Insts)
	}
	l.recent = append(l.recent, f)
	return f, nil
}

// Site is an instruction that stands for one copy of a place. It runs when the
// place is reached, before that has any effect, and if its Reading has a guard, at other times too.
type Site struct {
	Func *gobin.Func
	PC   uint64
	// Function is the one that the place is in, which is inlined unless Node is -1.
	Function string
	Node     int32
	// Frames are the calls that are open at the place, innermost first.
	Frames []gobin.Frame
	// Entry says that the place is the start of Function. If that is Func, the ABI locates its arguments.
	Entry bool

	locator *Locator
	inst    int
	// The source is at a visit of the mark that is a step, at a node of the outline, or if neither is set, not known.
	step, visit, node int
	// frame counts the calls by which the place is outside that of the step or node.
	frame int
	// onBranch says that the site is the branch before the place, so that it has to be taken.
	onBranch bool
	// suspended says that the function is not running, so its registers are gone.
	suspended bool
}
