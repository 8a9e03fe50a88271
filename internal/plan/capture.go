package plan

import (
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

const (
	inlineBytes = 256                // a larger value in memory is a root by its address
	blockBytes  = vm.RecordBytes / 4 // the most for all roots
	stackBytes  = 8 * (vm.MaxFrames + 3)
)

// A recordWriter writes the code that makes one record.
type recordWriter struct {
	*compiler
	capture.Block
}

// An expression is a watch or a part of the log.
type expression struct {
	*expr.Expr
	group capture.Group
	index int
}

func (c *compiler) expressions() []expression {
	var list []expression
	for i, e := range c.exprs.Watches {
		list = append(list, expression{e, capture.Watches, i})
	}
	if c.exprs.Log != nil {
		for i, e := range c.exprs.Log.Exprs {
			list = append(list, expression{e, capture.Message, i})
		}
	}
	return list
}

// captureStart writes the record of a line, or of an entry.
func (c *compiler) captureStart(p point, v *view) error {
	c.findCallers(p.Func, p.PC)
	return (&recordWriter{c, capture.Block{Frames: p.Frames}}).start(v, capture.OwnNothing)
}

// start writes a record that has a stack, from where findCallers has found it.
func (r *recordWriter) start(v *view, own capture.Own) error {
	if err := r.roots(v, false); err != nil {
		return err
	}
	r.span(v.scope.Variables)
	r.reserveDump(own)
	r.recallFault()
	r.begin()
	r.stack()
	r.walk()
	r.dump()
	return nil
}

// captureEnd writes the record of a return or a panic. With repeats, its token was from TokenFor.
func (c *compiler) captureEnd(v *view, repeats bool) error {
	r := &recordWriter{c, capture.Block{Bytes: capture.ReturnLineAt + 8, Tells: v.tells}}
	c.a.Store(vm.Imm(vm.BlockAt+capture.ReturnLineAt), regLine)
	if repeats {
		r.repeats()
	}
	r.patch(v.patches)
	if err := r.roots(v, true); err != nil {
		return err
	}
	r.begin()
	r.walk()
	return nil
}

func (r *recordWriter) begin() {
	r.a.Begin(len(r.Captures), r.Bytes)
	r.Captures = append(r.Captures, r.Block)
}

// roots fills the block. A log probe copies only what its expressions need.
func (r *recordWriter) roots(v *view, end bool) error {
	if v.flow != nil {
		r.Text = v.flow()
	}
	for _, e := range r.expressions() {
		if v.watches == noWatches || v.watches == watchesInTurn && v.scope.Late(e.Expr) != end {
			continue
		}
		root := capture.Root{Name: e.String(), Group: e.group, Index: e.index, Shared: true}
		err := r.root(root, func(failed vm.Label, use func(eval.Value)) error {
			return r.eval.Show(&v.scope, e.Expr, failed, use)
		})
		if err != nil {
			return err
		}
	}
	for _, group := range slices.Sorted(maps.Keys(v.lists)) {
		if r.exprs.Log != nil && group != capture.Panic && group != capture.Error {
			continue
		}
		r.Groups = append(r.Groups, group)
		for i, variable := range v.lists[group] {
			root := capture.Root{Name: variable.Name, Group: group, Index: i, Type: variable.Type}
			r.variable(&v.scope, root, variable)
			if variable.IsUnproven() && variable.HasInitial() && r.eval.Withheld(&v.scope, variable) == nil {
				root.Initial, root.DeclaredAt = true, variable.Line
				r.variable(&v.scope, root, *variable.Initial)
			}
		}
		if why, ok := v.unknown[group]; ok {
			r.Roots = append(r.Roots, capture.Root{Name: "...", Group: group, Index: len(v.lists[group]), Missing: &why})
		}
	}
	return nil
}

func (r *recordWriter) variable(s *eval.Scope, root capture.Root, v eval.Variable) {
	for _, label := range r.eval.Labels(s, v) {
		root.Labels = append(root.Labels, label.Name)
	}
	root.Shared = len(v.Hops) > 0
	root.IsError = root.Group == capture.Results && v.Type.Path != "error" && r.eval.NillableError(v.Type)
	switch root.Missing = r.withheld(s, v); {
	case root.Missing != nil:
	case r.Bytes > blockBytes:
		root.Missing = &probes.Note{Code: probes.SizeLimit, Reason: "there are too many variables here; watch this one"}
	default:
		_ = r.root(root, func(failed vm.Label, use func(eval.Value)) error {
			r.eval.Locate(v, failed, use)
			return nil
		})
		return
	}
	r.Roots = append(r.Roots, root)
}

// withheld says why no part of a variable is captured, or returns nil.
func (c *compiler) withheld(s *eval.Scope, v eval.Variable) *probes.Note {
	if why := c.eval.Withheld(s, v); why != nil {
		return why
	}
	// A float stays a hole in its root, since the call's return may fill it.
	if v.Missing() != locate.InFloat {
		return v.Missing()
	}
	return nil
}

// root gives a value a place in the block, and writes the code that stores it.
func (r *recordWriter) root(root capture.Root, evaluate func(failed vm.Label, use func(eval.Value)) error) error {
	a := r.a
	failed := a.Label()
	root.At = r.Bytes
	err := evaluate(failed, func(v eval.Value) {
		root.Type, root.Dynamic = v.Type, v.RealType != nil
		at, size := vm.BlockAt+root.ValueAt(), v.Type.Size
		if root.Dynamic {
			r.eval.RealType(v, at-8)
		}
		switch inMemory := len(v.Pieces) == 1 && v.Pieces[0].Where == eval.InTarget; {
		case inMemory && (size > inlineBytes || root.Shared && walk.HasHeader(v.Type)):
			root.ByAddress, size = true, 8
			a.Store(vm.Imm(at), a.New(v.Pieces[0].Reg.Plus(v.Pieces[0].At)))
		case size > 4*inlineBytes:
			root.Missing, size = locate.OptimizedOut, 0 // only a value that is nowhere is this large and not in memory
		default:
			r.eval.Store(v, at)
			for _, p := range v.Pieces {
				if p.Where == eval.Nowhere {
					root.Holes = append(root.Holes, capture.Hole{Offset: p.Offset, Size: p.Size, Why: p.Missing})
				}
			}
		}
		r.Bytes = root.ValueAt() + (size+7)&^7
		if v.IsPart() {
			root.Surroundings = r.Bytes
			r.eval.StoreSurroundings(v, vm.BlockAt+root.Surroundings)
			r.Bytes += capture.SurroundingsBytes
		}
		a.Set(eval.RegReason, vm.RegZero)
	})
	a.Bind(failed)
	a.Store(vm.Imm(vm.BlockAt+root.At), eval.RegReason)
	r.Roots = append(r.Roots, root)
	return err
}

// walk copies what the roots lead to: all of the watches' first, and then the
// variables'. Within each, every root has an equal share before any has more.
func (r *recordWriter) walk() {
	for _, watches := range []bool{true, false} {
		roots := slices.DeleteFunc(slices.Clone(r.Roots), func(root capture.Root) bool {
			isWatch := root.Group == capture.Watches || root.Group == capture.Message
			return root.Missing != nil || watches != isWatch || !root.ByAddress && !r.walker.Refers(root.Type)
		})
		if len(roots) == 0 {
			continue
		}
		r.a.Set(vm.RegShare, vm.Imm((vm.RecordBytes-vm.HeaderBytes-stackBytes-r.Bytes)/int64(len(roots)+1)))
		r.a.Set(vm.RegDepth, vm.Imm(r.Limits.Depth))
		r.walker.Start()
		for i, root := range roots {
			r.a.Load(eval.RegReason, vm.Imm(vm.BlockAt+root.At), 8)
			r.a.If(vm.OpEq, eval.RegReason, vm.RegZero, func() {
				r.a.Set(vm.RegRoot, vm.Imm(i))
				r.scan(root)
			})
		}
		r.walker.Drain()
	}
}

func (r *recordWriter) scan(root capture.Root) {
	a, at, done := r.a, vm.BlockAt+root.ValueAt(), r.a.Label()
	if root.Surroundings != 0 {
		text := a.New(vm.Imm(vm.BlockAt + root.Surroundings + capture.SurroundingsText))
		r.walker.ScanText(text, capture.TextBefore+r.Limits.String+capture.TextAfter)
	}
	if root.Dynamic {
		t := a.Loaded(vm.Imm(at-8), 8)
		a.If(vm.OpNe, t, vm.RegZero, func() {
			if root.ByAddress {
				r.walker.ReferDynamic(t, a.Loaded(vm.Imm(at), 8))
			} else {
				r.walker.ScanDynamic(t, a.New(vm.Imm(at)))
			}
			a.Jump(done)
		})
	}
	if root.ByAddress {
		r.walker.Refer(root.Type, a.Loaded(vm.Imm(at), 8))
	} else {
		r.walker.Scan(root.Type, a.New(vm.Imm(at)), 0)
	}
	a.Bind(done)
}
