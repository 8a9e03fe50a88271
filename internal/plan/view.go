package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var noDebugInfo = probes.Note{
	Code: probes.NoDebugInfo,
	Reason: "the build is stripped of its debug info; " +
		"supply its unstripped twin with `borescope upload-debug`, or under the agent's --debug-dir",
}

// A view is what can be seen at one site.
type view struct {
	scope eval.Scope
	// lists are the snapshot's variables by group. Those of a list that is not
	// known in full are followed by a value that says why.
	lists   map[capture.Group][]eval.Variable
	unknown map[capture.Group]probes.Note

	dict      *eval.Variable // of a generic function
	signature *gobin.Signature
	watches   watches
	patches   []floatPatch
	reading   *recipes                 // of a line or an inlined call
	flow      func() *capture.TextFlow // of the same, if anything is redacted
	tells     bool                     // of a call's end, as in a capture.Block
}

// watches says which of the watches and the log's expressions a view's record has.
type watches uint8

// In turn, a call's entry has those that it can evaluate and its end the rest.
const (
	watchesInTurn watches = iota
	allWatches
	noWatches
)

func newView(p point) *view {
	return &view{
		scope: eval.Scope{Package: p.pkg(), Function: gobin.BaseName(p.Function), Kept: new(eval.Kept)},
		lists: map[capture.Group][]eval.Variable{}, unknown: map[capture.Group]probes.Note{},
	}
}

// key is equal for two views at returns if the same code serves both.
func (v *view) key() string {
	var key strings.Builder
	for _, variable := range slices.Concat(v.scope.Variables, v.scope.Results) {
		fmt.Fprint(&key, variable.Pieces)
	}
	fmt.Fprint(&key, v.patches)
	return key.String()
}

// view returns what a point's entry site can see.
func (c *compiler) view(p point) (*view, error) {
	if p.kind < atEntry {
		v, err := c.viewAt(&p.Site, c.arch.SP, c.wanted)
		if err == nil && p.kind == atInlinedEntry {
			delete(v.lists, capture.Locals)
			delete(v.unknown, capture.Locals)
		}
		return v, err
	}
	v := newView(p)
	if v.lists[capture.Args] = nil; c.spec.Line != 0 {
		v.lists[capture.Locals] = nil
	}
	if !c.Binary.HasDWARF() {
		v.scope.Stripped = noDebugInfo.Reason
	}
	closure := c.closureAt(p)
	v.dict = closure.dict()
	err := c.parameters(v, p)
	closure.complete(v)
	c.guardRegisters(v, p)
	v.scope.Variables = slices.Concat(v.lists[capture.Args], v.lists[capture.Locals])
	v.scope.Arguments = len(v.lists[capture.Args])
	if p.kind == atCall {
		v.scope.Ending = eval.Pending
		v.scope.Results = c.results(v, func(r gobin.Param) []eval.Piece { return eval.Absent(r.Type.Size, *locate.OptimizedOut) })
	}
	return v, err
}

// pieces says how a site's code finds pieces that are located for pc.
func (c *compiler) pieces(fn *gobin.Func, pc uint64, located []gobin.Piece, missing *probes.Note) []eval.Piece {
	var out []eval.Piece
	var offset int64
	for _, p := range located {
		piece := eval.Piece{Offset: offset, Size: p.Size, Missing: missing}
		offset += p.Size
		switch reg, shown := c.arch.Numbered(p.Reg); {
		case p.Kind == gobin.InRegister && shown && p.Size <= 8:
			piece.Where, piece.Reg = eval.InRegister, reg
		case p.Kind == gobin.InFrame:
			piece.Where, piece.Reg, piece.At = eval.InTarget, c.arch.SP, c.cfa(fn, pc)+p.Offset
		case p.Kind == gobin.InFloatRegister:
			piece.Missing = locate.InFloat
		}
		if p.Size > 0 {
			out = append(out, piece)
		}
	}
	return out
}

// realType returns where a dictionary has the type that a shape stands for.
func realType(dict *eval.Variable, index int) *eval.Variable {
	if dict == nil || index < 0 {
		return nil
	}
	return &eval.Variable{
		Type: eval.Uintptr, Pieces: dict.Pieces, Compute: dict.Compute, Hops: append(slices.Clip(dict.Hops), 8*int64(index)),
	}
}

// parameters locates a function's arguments by the ABI, and what it captured.
func (c *compiler) parameters(v *view, p point) error {
	at := func(located []gobin.Piece) []eval.Piece {
		return c.pieces(p.Func, p.PC, c.savedFloats(p.Func, p.PC, located), locate.OptimizedOut)
	}
	sig, err := c.Binary.Signature(p.Func)
	if errors.Is(err, gobin.ErrNoDebugInfo) || errors.Is(err, gobin.ErrSignature) {
		why := noDebugInfo
		if c.Binary.HasDWARF() {
			why.Reason = "the debug info does not describe this function's parameters"
		}
		words, ok := c.Binary.ArgWords(p.Func)
		for _, w := range words {
			word := eval.Variable{Name: w.Name, Type: w.Type, Pieces: c.pieces(p.Func, p.PC, c.savedFloats(p.Func, p.PC, w.Pieces), &why)}
			if w.Pieces == nil && w.Type.Size > 0 {
				word.Pieces = eval.Absent(w.Type.Size, why)
			}
			v.lists[capture.Args] = append(v.lists[capture.Args], word)
		}
		if v.unknown[capture.Results] = why; !ok {
			v.unknown[capture.Args] = why
		}
		return nil
	}
	if err != nil {
		return err
	}
	if v.signature = sig; sig.Dict {
		v.dict = &eval.Variable{Type: eval.Uintptr, Pieces: at(sig.DictPieces)}
	}
	for i, param := range sig.Params {
		name := fmt.Sprint("p", i)
		if sig.Receiver {
			name = []string{"receiver", fmt.Sprint("p", i-1)}[min(i, 1)]
		}
		v.lists[capture.Args] = append(v.lists[capture.Args], eval.Variable{
			Name: cmp.Or(param.Name, name), Type: param.Type, Pieces: at(param.Pieces), RealType: realType(v.dict, param.DictIndex),
		})
	}
	if captured := c.captured(p.Func, eval.Words(c.arch.Context)); len(captured) > 0 {
		v.lists[capture.Locals] = captured
	}
	return nil
}

// captured returns the variables of a closure whose object's address is in context.
func (c *compiler) captured(fn *gobin.Func, context []eval.Piece) []eval.Variable {
	fields, _ := c.Binary.Captured(fn) // none with an error
	var list []eval.Variable
	for _, f := range fields {
		v := eval.Variable{Name: f.Name, Type: f.Type, Pieces: context, Hops: []int64{f.Offset}}
		if name, byReference := strings.CutPrefix(f.Name, "&"); byReference {
			v.Name, v.Type, v.Hops = name, f.Type.Elem(), append(v.Hops, 0)
		}
		if v.Name != "" && !strings.ContainsAny(v.Name[:1], ".#~") { // the compiler's own
			list = append(list, v)
		}
	}
	return list
}

// results returns a call's results, whose pieces are as where says.
func (c *compiler) results(entry *view, where func(gobin.Param) []eval.Piece) []eval.Variable {
	if entry.signature == nil {
		return nil
	}
	var dict *eval.Variable
	if entry.dict != nil {
		dict = &eval.Variable{Pieces: eval.Words(vm.RegCallNote)}
	}
	var list []eval.Variable
	for i, r := range entry.signature.Results {
		list = append(list, eval.Variable{
			Name: cmp.Or(r.Name, fmt.Sprint("r", i)), Type: r.Type, Pieces: where(r), RealType: realType(dict, r.DictIndex), Late: true,
		})
	}
	return list
}

// endView starts the view at a call's end. Expressions there name the entry's
// variables only through what was kept.
func (w *callWriter) endView(ending eval.Ending) *view {
	v := newView(w.point)
	v.scope = w.entry.scope
	v.scope.Ending, v.tells = ending, w.tells
	return v
}

func (w *callWriter) returnView(e exit, floor int64) *view {
	v := w.endView(eval.Returned)
	v.scope.Results = w.results(w.entry, func(r gobin.Param) []eval.Piece {
		return w.pieces(e.fn, e.pc, w.storedFloats(e.fn, e.pc, r.Pieces, floor), locate.OptimizedOut)
	})
	v.lists[capture.Results] = v.scope.Results
	if why, ok := w.entry.unknown[capture.Results]; ok {
		v.unknown[capture.Results] = why
	}
	w.patchFloats(v, e)
	return v
}

func (w *callWriter) panicView() *view {
	v := w.endView(eval.Panicked)
	none := probes.Note{Code: probes.Unreadable, Reason: "the call panicked, so it has no results"}
	v.scope.Results = w.results(w.entry, func(r gobin.Param) []eval.Piece { return eval.Absent(r.Type.Size, none) })
	if t, err := w.Binary.LookupType("interface {}"); err == nil {
		v.lists[capture.Panic] = []eval.Variable{{Name: "panic", Type: t, Pieces: eval.Words(regPanic), Hops: []int64{0}}}
	}
	return v
}
