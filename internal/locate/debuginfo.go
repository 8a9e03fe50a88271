package locate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/machine"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/probes"
)

// fromDebugInfo lists the variables at a site where the source is not followed.
// An assignment may leave no trace, so only first values are certain: those that
// the ABI places.
func (f *function) fromDebugInfo(s *Site, why *probes.Note) (list []soughtVariable, dict *soughtValue) {
	line, first := s.Frames[0].Line, f.FunctionOf(s.Node).Line
	var visible []*gobin.Declaration
	for i := range f.declarations {
		d := &f.declarations[i]
		inScope := d.Param || d.Result || d.DeclLine < line && f.coversLine(d, s)
		if d.Node == s.Node && !d.Hidden && !d.Temporary && inScope {
			visible = append(visible, d)
		}
	}
	// The innermost hides the others. A variable that has moved to the heap is listed twice.
	slices.SortStableFunc(visible, func(a, b *gobin.Declaration) int { return cmp.Compare(a.Depth, b.Depth) })
	for _, d := range visible {
		v := soughtVariable{Variable: Variable{Name: d.Name, Type: d.Type, Line: d.DeclLine, DictIndex: -1}}
		v.Param, v.Result = d.Param && d.DeclLine >= first, d.Result
		if s.Node < 0 {
			v.DictIndex = d.DictIndex
		}
		v.now = soughtValue{t: d.Type, unknown: why}
		v.initial = soughtValue{t: d.Type, unknown: why, words: f.firstValue(d)}
		if refers(d.Type, false) && f.mayLackStore(s, v.initial.words) {
			v.initial.words = nil
		}
		list = slices.DeleteFunc(list, func(other soughtVariable) bool {
			v.Param = v.Param || other.Name == d.Name && other.Line == d.DeclLine && other.Param
			return other.Name == d.Name
		})
		list = append(list, v)
	}
	if s.Node >= 0 {
		return list, nil
	}
	return f.addCaptured(list, why), f.dictWithoutSource(why)
}

// coversLine reports whether a variable's block has the site. The line's node tells best, as the site itself may be from another line.
func (f *function) coversLine(d *gobin.Declaration, s *Site) bool {
	inst := s.inst
	if stretch := f.StretchOf(inst); stretch != nil && lineIn(f.Body, s.Node, stretch.To.Inst) == s.Frames[0].Line {
		inst = stretch.To.Inst
	}
	for i := range f.Frames(inst) {
		if f.Node[i] == s.Node {
			return d.Covers(f.Insts[i].PC)
		}
	}
	return false
}

// arrived returns the words of a value that the ABI places at the entry.
func (f *function) arrived(t *gobin.Type, pieces []gobin.Piece) (words []term.ID) {
	leaves, ok := t.Leaves()
	if !ok {
		return nil
	}
	for _, piece := range gobin.ByLeaf(pieces, leaves) {
		if piece.Kind != gobin.InFrame && f.ResumesWithoutArguments() != 0 {
			piece.Kind = gobin.Missing
		}
		words = append(words, f.Read(f.Entry(), piece))
	}
	return words
}

// firstValue returns the words with which a variable starts, if it is an argument or the result of a call.
func (f *function) firstValue(d *gobin.Declaration) []term.ID {
	if d.Node >= 0 || d.Result {
		return nil
	}
	// A literal that is called at once is passed what it captures, which may have the line of its first use.
	mayBeCaptured := d.DeclLine < f.Func.Line || d.DeclLine > f.Func.Line && gobin.IsClosure(gobin.BaseName(f.Func.Name))
	if sig, err := f.Binary.Signature(f.Func); err == nil && !mayBeCaptured {
		i := slices.IndexFunc(sig.Params, func(p gobin.Param) bool { return p.Name == d.Name })
		if i >= 0 && (d.Param || d.Indirect && d.Depth == 0 && !f.hidesParameter(d)) {
			return f.arrived(d.Type, sig.Params[i].Pieces)
		}
	}
	leaves, ok := d.Type.Leaves()
	call := f.lastCallOn(d.DeclLine)
	if !ok || d.Param || d.Indirect || call < 0 || f.Before(call+1) == nil {
		return nil
	}
	result := f.onlyResult(call, d.Type)
	if result == nil {
		return nil
	}
	// The ABI says where the result is, and the debug info only that the variable has it.
	words := make([]term.ID, len(leaves))
	for leaf, piece := range gobin.ByLeaf(result.Pieces, leaves) {
		for _, value := range f.namedResults(d, leaf, call) {
			if piece.Kind == gobin.InFrame || value != f.Read(f.Before(call+1), piece) {
				return nil
			}
			words[leaf] = value
		}
	}
	return words
}

// hidesParameter reports whether a variable only has a parameter's name. One of an inlined closure can be listed as the function's own.
func (f *function) hidesParameter(d *gobin.Declaration) bool {
	return slices.ContainsFunc(f.declarations, func(p gobin.Declaration) bool {
		return p.Param && p.Node < 0 && p.Name == d.Name && p.DeclLine != d.DeclLine
	})
}

// mayLackStore reports whether what some words point to may lack an assignment that the compiler has dropped:
// a store through one of them is next, and since the last call or branch some line has made none.
func (f *function) mayLackStore(s *Site, words []term.ID) bool {
	stretch := f.StretchOf(s.inst)
	if stretch == nil {
		return false
	}
	through := func(w machine.Access) bool {
		base, _ := f.Pool.Split(w.Address)
		return slices.Contains(words, base)
	}
	overwrites := false
	for n := stretch.To; n.Kind == outline.Stores; n = n.Out[0].To {
		overwrites = overwrites || slices.ContainsFunc(f.Effects[n.Inst].Writes, through)
	}
	stored, start := map[int]bool{}, stretch.From
	for ; start.Kind == outline.Stores; start = start.In[0].From {
		stored[lineIn(f.Body, s.Node, start.Inst)] = true
	}
	// After a join or a jump, the line before may be any.
	from := f.FunctionOf(s.Node).Line
	if start.TakesInst() {
		from = max(from, lineIn(f.Body, s.Node, start.Inst))
	}
	for line := from + 1; overwrites && line < s.Frames[0].Line; line++ {
		if !stored[line] {
			return true
		}
	}
	return false
}

// lastCallOn returns the call with which a line of the function itself ends, or -1 if its nodes are not one straight run.
func (f *function) lastCallOn(line int) int {
	var last *outline.Node
	call := -1
	onLine := func(inst int) bool { return lineIn(f.Body, -1, inst) == line }
	for _, n := range f.Nodes {
		if !n.TakesInst() || !onLine(n.Inst) {
			continue
		}
		if last != nil && n.In[0].From != last || last == nil && f.isLoopHeader(n, onLine) {
			return -1
		}
		if last = n; n.Kind == outline.Calls {
			call = n.Inst
		}
	}
	return call
}

// namedResults returns the results of a call that have the name of a leaf of a variable.
func (f *function) namedResults(d *gobin.Declaration, leaf, call int) (values []term.ID) {
	for _, span := range d.Spans {
		inst, ok := arch.Search(f.Insts, span.Start)
		if !ok || leaf >= len(span.Pieces) || f.Before(inst) == nil {
			continue
		}
		value := f.Read(f.Before(inst), span.Pieces[leaf])
		t := f.Pool.At(value)
		if t.Op == term.Low {
			t = f.Pool.At(t.Args[0])
		}
		if at, _ := term.Unpair(t.K); t.Op == term.Made && at == call {
			values = append(values, value)
		}
	}
	return values
}

// onlyResult returns a call's result of a type, if it has just one. Another could be copied to the variable later, and take its name.
func (f *function) onlyResult(call int, t *gobin.Type) *gobin.Param {
	if f.Callees[call] == nil {
		return nil
	}
	sig, err := f.Binary.Signature(f.Callees[call])
	if err != nil {
		return nil
	}
	unlike := func(r gobin.Param) bool { return r.Type.Kind != t.Kind && r.Type.Size != t.Size }
	if alike := slices.DeleteFunc(slices.Clone(sig.Results), unlike); len(alike) == 1 && alike[0].Type == t {
		return &alike[0]
	}
	return nil
}

// addCaptured adds the variables that a closure's object has, and the debug info has left out.
func (f *function) addCaptured(list []soughtVariable, why *probes.Note) []soughtVariable {
	fields, _ := f.Binary.Captured(f.Func) // none with an error
	for _, field := range slices.Concat(f.Binary.Closure(f.Func).Copies, fields) {
		v := soughtVariable{Variable: Variable{Name: field.Name, Type: field.Type, DictIndex: -1}}
		if name, byReference := strings.CutPrefix(field.Name, "&"); byReference {
			v.Name, v.Type = name, field.Type.Elem()
		}
		v.now, v.initial = soughtValue{t: v.Type, unknown: why}, soughtValue{t: v.Type, unknown: why}
		compilers := v.Name == "" || strings.ContainsAny(v.Name[:1], ".#~")
		if !compilers && !slices.ContainsFunc(list, func(other soughtVariable) bool { return other.Name == v.Name }) {
			list = append(list, v)
		}
	}
	return list
}

func (f *function) dictWithoutSource(why *probes.Note) *soughtValue {
	dict := &soughtValue{t: gobin.Predeclared("uintptr"), unknown: why}
	if at := f.Binary.Closure(f.Func).Dict; at != 0 {
		dict.address = f.Pool.Offset(f.Entry()[f.Binary.CPU.Context], at)
		return dict
	}
	if sig, err := f.Binary.Signature(f.Func); err == nil && sig.Dict {
		dict.words = f.arrived(dict.t, sig.DictPieces)
		return dict
	}
	return nil
}
