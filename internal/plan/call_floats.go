package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
)

// BPF cannot read floating-point registers. A float is read from the frame
// where the function provably keeps it, and otherwise says float_register.

func isFloat(p gobin.Piece) bool { return p.Kind == gobin.InFloatRegister }

// inFrame moves to the frame the floats for which find has a slot.
func inFrame(pieces []gobin.Piece, find func(p gobin.Piece) (int64, bool)) []gobin.Piece {
	pieces = slices.Clone(pieces)
	for i, p := range pieces {
		if !isFloat(p) {
			continue
		}
		if offset, ok := find(p); ok {
			pieces[i] = gobin.Piece{Size: p.Size, Kind: gobin.InFrame, Offset: offset}
		}
	}
	return pieces
}

// savedFloats finds at pc the floats of an argument that is located for the entry.
func (c *compiler) savedFloats(fn *gobin.Func, pc uint64, pieces []gobin.Piece) []gobin.Piece {
	return inFrame(pieces, func(p gobin.Piece) (int64, bool) { return c.floats(fn).Saved(pc, p) })
}

// storedFloats finds the floats of a value that is located for pc. Below the
// stack pointer a preemption may have written, so it looks no lower than floor.
func (c *compiler) storedFloats(fn *gobin.Func, pc uint64, pieces []gobin.Piece, floor int64) []gobin.Piece {
	return inFrame(pieces, func(p gobin.Piece) (int64, bool) {
		offset, ok := c.floats(fn).Current(pc, p)
		return offset, ok && offset >= floor
	})
}

// moveForFloats moves an entry site past the stores of its float arguments, if
// the function starts with those. The site may then cost a single step.
func (c *compiler) moveForFloats(p point) point {
	if p.kind < atEntry {
		return p
	}
	sig, err := c.Binary.Signature(p.Func)
	if err != nil {
		return p
	}
	var args []gobin.Piece
	for _, param := range sig.Params {
		args = append(args, param.Pieces...)
	}
	if slices.ContainsFunc(args, isFloat) {
		if pc, ok := c.floats(p.Func).AfterSpills(p.PC, args); ok {
			p.PC = pc
		}
	}
	return p
}

// A floatPatch is a Patch whose bytes are in the caller's frame at a return.
type floatPatch struct {
	capture.Patch
	from int64 // above the stack pointer
}

// floatsAtReturn returns the float arguments that the entry cannot see and
// that are still in their spill slots, in the caller's frame, at an exit.
func (w *callWriter) floatsAtReturn(e exit) (patches []floatPatch) {
	if e.fn != w.Func || w.entry.signature == nil {
		return nil
	}
	for i, param := range w.entry.signature.Params {
		var offset int64
		for _, p := range w.savedFloats(w.Func, w.PC, param.Pieces) {
			if isFloat(p) && w.Redact.Named(param.Name, param.Type) == nil {
				if slot, ok := w.floats(w.Func).Saved(e.pc, p); ok && slot >= 0 {
					patches = append(patches, floatPatch{capture.Patch{Arg: i, Offset: offset, Size: p.Size}, w.cfa(e.fn, e.pc) + slot})
				}
			}
			offset += p.Size
		}
	}
	return patches
}

// lateFloats lets expressions read at the return the float arguments that every exit has.
func (w *callWriter) lateFloats(exits []exit) {
	for i := range w.entry.lists[capture.Args] {
		v := &w.entry.scope.Variables[i]
		v.Late = len(exits) > 0 && gobin.IsFloat(v.Type.Kind) && !slices.ContainsFunc(exits, func(e exit) bool {
			return !slices.ContainsFunc(w.floatsAtReturn(e), func(p floatPatch) bool { return p.Arg == i })
		})
	}
}

// patchFloats adds to a return's view what floatsAtReturn finds.
func (w *callWriter) patchFloats(v *view, e exit) {
	v.patches, v.scope.Variables = w.floatsAtReturn(e), slices.Clone(v.scope.Variables)
	for _, p := range v.patches {
		if arg := &v.scope.Variables[p.Arg]; arg.Late {
			arg.Pieces = eval.At(arg.Type, w.arch.SP, p.from).Pieces
		}
	}
}

// patch stores each patch in the block, after a word that is 0 if it was read.
func (r *recordWriter) patch(patches []floatPatch) {
	for _, p := range patches {
		a, done := r.a, r.a.Label()
		p.At = r.Bytes
		r.Bytes += 16
		r.Patches = append(r.Patches, p.Patch)
		free := a.Scope()
		a.Store(vm.Imm(vm.BlockAt+p.At), a.New(vm.Imm(1)))
		a.Store(vm.Imm(vm.BlockAt+p.At+8), a.Peeked(r.arch.SP.Plus(p.from), p.Size, done))
		a.Store(vm.Imm(vm.BlockAt+p.At), vm.RegZero)
		a.Bind(done)
		free()
	}
}
