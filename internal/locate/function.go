package locate

import (
	"errors"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/match"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// function is all that is known of a compiled function.
type function struct {
	*outline.Outline
	declarations []gobin.Declaration

	// program and matched are nil if noSource says why.
	program     *steps.Program
	matched     *match.Result
	noSource    error
	lacksSource bool // some file may yet arrive

	frameSize  int32
	loops      map[*outline.Node]map[int32]bool
	viewpoints map[viewpointKey]*viewpoint
	readable   map[int]map[declared]bool // by the step of a mark
}

func analyse(bin *gobin.Binary, fn *gobin.Func, sources *steps.Sources) (*function, error) {
	if why := fn.Unsafe(); why != "" {
		return nil, &gobin.UnsafeError{Function: fn.Name, Reason: why}
	}
	y, err := bin.Body(fn)
	if err != nil {
		return nil, err
	}
	f := &function{frameSize: slices.Max(y.SP), viewpoints: map[viewpointKey]*viewpoint{}, readable: map[int]map[declared]bool{}}
	f.declarations, _ = bin.Declarations(fn) // none in a stripped build
	pool := term.NewPool()
	f.program, f.noSource = steps.Lower(bin, y, pool, sources)
	f.lacksSource = f.program == nil || f.program.Lacks
	code, err := machine.Analyse(bin, y, pool, machineOptions(bin, y, f.declarations, f.program))
	if errors.Is(err, machine.ErrTooLarge) {
		return nil, &gobin.UnsafeError{Function: fn.Name, Reason: "is too large for its lines to be analysed"}
	} else if err != nil {
		return nil, err
	}
	if f.Outline = outline.Of(code); f.program != nil {
		if f.matched, f.noSource = match.Of(f.Outline, f.program); f.noSource != nil {
			f.program = nil
		}
	}
	return f, nil
}

// Outline returns the analysis of a function's machine code alone.
func Outline(bin *gobin.Binary, fn *gobin.Func) (*outline.Outline, error) {
	y, err := bin.Body(fn)
	if err != nil {
		return nil, err
	}
	declarations, _ := bin.Declarations(fn) // none in a stripped build
	code, err := machine.Analyse(bin, y, term.NewPool(), machineOptions(bin, y, declarations, nil))
	if err != nil {
		return nil, err
	}
	return outline.Of(code), nil
}

// machineOptions says which parts of the frame are variables, and which only copies of registers. The program may be nil.
func machineOptions(bin *gobin.Binary, y *gobin.Body, declarations []gobin.Declaration, program *steps.Program) (o machine.Options) {
	note := func(list *[]gobin.Extent, e gobin.Extent) {
		if e.Size > 0 && !slices.Contains(*list, e) {
			*list = append(*list, e)
		}
	}
	for _, d := range declarations {
		if d.Home != nil && !d.Indirect && !d.Param && !steps.FitsRegisters(d.Type) {
			note(&o.Homes, gobin.Extent{Offset: *d.Home, Size: d.Type.Size})
		}
		for _, span := range d.Spans {
			for _, piece := range span.Pieces {
				if d.Home == nil && piece.Kind == gobin.InFrame && piece.Offset < 0 {
					note(&o.Spills, gobin.Extent{Offset: piece.Offset, Size: piece.Size})
				}
			}
		}
	}
	if sig, err := bin.Signature(y.Func); err == nil {
		for _, p := range sig.Params {
			home := gobin.Extent{Offset: bin.CPU.FirstArgAt + p.Home, Size: p.Type.Size}
			if !steps.FitsRegisters(p.Type) || steps.AddressTaken(bin, y, home) {
				note(&o.Homes, home)
				continue
			}
			leaves, _ := p.Type.Leaves()
			for _, leaf := range leaves {
				note(&o.Spills, gobin.Extent{Offset: home.Offset + leaf.Offset, Size: leaf.Size})
			}
		}
	}
	if program != nil {
		for _, v := range program.Vars {
			if v.Home != nil {
				note(&o.Homes, *v.Home)
			}
		}
	}
	o.Recovers = true
	o.Atomic = func(inst int) bool {
		if node := y.Node[inst]; node >= 0 && strings.Contains(y.Inlined[node].Name, "/atomic.") {
			return true
		}
		return program != nil && program.Atomic[program.PositionOf(y, inst)]
	}
	return o
}

// inLoopWithout reports whether an instruction is in a loop that a site is not in.
// A site that leaves a loop is not in its code, but its step may be in its source.
func (f *function) inLoopWithout(inst, site, step int) bool {
	for header, blocks := range f.allLoops() {
		if !blocks[f.Graph.BlockOf[inst]] || blocks[f.Graph.BlockOf[site]] {
			continue
		}
		if step == 0 {
			return true
		}
		if head := f.matched.Heads[header]; head == 0 || step < head || step > f.program.Steps[head].LoopEnd {
			return true
		}
	}
	return false
}

func (f *function) allLoops() map[*outline.Node]map[int32]bool {
	if f.loops == nil {
		f.loops = map[*outline.Node]map[int32]bool{}
		for _, n := range f.Nodes {
			if n.Kind == outline.Loops {
				f.loops[n] = f.Loop(n)
			}
		}
	}
	return f.loops
}

// newSite returns one for a line of a copy, at an instruction.
func (l *Locator) newSite(y *gobin.Body, node int32, line, inst int) *Site {
	own := y.FunctionOf(node)
	frames := []gobin.Frame{{Function: own.Name, File: own.File, Line: line, Inlined: node >= 0, Wrapper: own.Wrapper}}
	if node >= 0 {
		frames = append(frames, l.bin.Frames(y.Insts[own.At].PC)...)
	}
	return &Site{Func: y.Func, PC: y.Insts[inst].PC, Function: own.Name, Node: node, Frames: frames, locator: l, inst: inst}
}
