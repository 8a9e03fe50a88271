package plan

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/statements"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A line's site does not copy every variable. A frame has a bit for each that a line has assigned, and the
// next site that has the variable copies it and clears the bit. Package record gives the value to that line.

// sharedBit is that of all variables past the 63rd. It is never cleared.
const sharedBit = 63

var notOwed = probes.Note{Code: probes.OptimizedOut, Reason: "it was not copied here"}

// An assignedKey is a variable of the function, or of one call that is inlined in it.
type assignedKey struct {
	statements.Variable
	file string
	in   *capture.Inlined // nil for the function's own
}

type assigned struct {
	*capture.Variable
	assignedKey
	bit     int
	pkg     string
	inlined []*capture.Inlined
	secret  bool // it is a package's, and is given text on a line that handles a secret
}

// changesUnseen reports whether something that is no step can assign a variable, other than the loop that declares it.
func (v *assigned) changesUnseen() bool {
	return slices.ContainsFunc(v.Unseen, func(line int) bool { return line != v.assignedKey.Line })
}

// assignments returns those of a site's line that can be shown.
func (f *followed) assignments(s *lineSite, list []statements.Assignment, all []*lineSite) (out []capture.Assignment) {
	function := f.FunctionOf(s.Node)
	for _, a := range list {
		key := assignedKey{Variable: a.Variable, file: function.File}
		if inlined := s.step.Inlined; len(inlined) > 0 {
			key.in = inlined[len(inlined)-1]
		}
		v := f.assigned[key]
		if v == nil {
			v = &assigned{
				Variable:    &capture.Variable{Name: a.Name, Line: a.Line, ScopeEnd: a.ScopeEnd},
				assignedKey: key, bit: min(len(f.order), sharedBit), pkg: gobin.PackageOf(function.Name), inlined: s.step.Inlined,
			}
			for _, other := range all {
				if found, ok := f.find(v, other); ok && found.Type != noType {
					v.Type = found.Type
					break
				}
			}
		}
		if v.Type == nil && (a.How != statements.Surely || a.Line == 0) || a.How == statements.Passed && !f.calleeCanChange(v.Type) {
			continue
		}
		v.secret = v.secret || a.Line == 0 && redact.HoldsText(v.Type) && f.isSecret(function, s.line)
		if f.assigned[key] == nil {
			f.assigned[key], f.order, f.bits[v.Variable] = v, append(f.order, v), v.bit
		}
		out = append(out, capture.Assignment{
			Variable: v.Variable, Perhaps: a.How != statements.Surely, Quiet: a.How < statements.Perhaps,
			Callee: a.Callee, Result: a.Result,
		})
	}
	return out
}

// calleeCanChange reports whether a variable that is handed to a call is worth reading again.
// What a library's pointer or an interface leads to is large, and seldom what a line is about.
func (f *followed) calleeCanChange(t *gobin.Type) bool {
	switch t.Kind {
	case reflect.Slice, reflect.Map, reflect.Struct, reflect.Array:
		return true
	case reflect.Pointer:
		path, _, _ := strings.Cut(strings.TrimLeft(t.Path, "*"), "[")
		dot := strings.LastIndexByte(path, '.')
		return dot < 0 || f.reach.Own(path[:dot])
	default:
		return false
	}
}

// find returns a variable as a site has it.
func (f *followed) find(v *assigned, s *lineSite) (eval.Variable, bool) {
	if v.assignedKey.Line == 0 {
		addr, t, ok := f.Binary.Global(v.pkg, v.Name)
		return eval.Variable{Name: v.Name, Type: t, Pieces: eval.Words(vm.RegBias), Hops: []int64{int64(addr)}, Fetched: v.secret}, ok
	}
	declares := func(found locate.Variable) bool { return found.Name == v.Name && found.Line == v.assignedKey.Line }
	if s.Frames[0].File != v.file || !slices.ContainsFunc(s.view.reading.Variables, declares) {
		return eval.Variable{}, false
	}
	i := slices.IndexFunc(s.view.scope.Variables, func(found eval.Variable) bool { return found.Name == v.Name })
	if i < 0 {
		return eval.Variable{}, false
	}
	found := s.view.scope.Variables[i]
	found.Initial = nil
	return found, true
}

// owe sets the bits of what a line assigns.
func (f *followed) owe(list []capture.Assignment) {
	var bits uint64
	for _, a := range list {
		bits |= 1 << f.bits[a.Variable]
	}
	if a := f.a; bits != 0 {
		defer a.Scope()()
		a.Store(regMarked.Plus(frameOwed), a.Calc(vm.OpOr, a.Loaded(regMarked.Plus(frameOwed), 8), vm.Imm(bits)))
	}
}

// show adds to a step's record the variables that are owed, and that its site has.
func (f *followed) show(w *recordWriter, step *capture.Step, s *lineSite) {
	type wanted struct {
		eval.Variable
		bits  uint64
		shows []*assigned
	}
	var list []*wanted
	want := func(v eval.Variable, bit int) *wanted {
		i := slices.IndexFunc(list, func(other *wanted) bool {
			return other.Name == v.Name && other.Type == v.Type && slices.Equal(other.Hops, v.Hops)
		})
		if i < 0 {
			i, list = len(list), append(list, &wanted{Variable: v})
		}
		list[i].bits |= 1 << bit
		return list[i]
	}
	var settled, always uint64
	for _, v := range f.order {
		// A site in a call that the assigning line has inlined comes before the assignment.
		after := len(step.Inlined) <= len(v.inlined) && slices.Equal(step.Inlined, v.inlined[:len(step.Inlined)])
		found, ok := f.find(v, s)
		if !after || !ok {
			continue
		}
		root := want(found, v.bit)
		root.shows = append(root.shows, v)
		if v.changesUnseen() {
			always |= 1 << v.bit
		}
		if !f.comesLater(s, found) && v.bit != sharedBit {
			settled |= 1 << v.bit
		}
		for _, label := range f.eval.Labels(&s.view.scope, found) { // which may name it as a secret
			label.Initial = nil
			want(label, v.bit)
		}
	}

	a := f.a
	defer a.Scope()()
	owed := a.Calc(vm.OpOr, a.Loaded(regMarked.Plus(frameOwed), 8), vm.Imm(always))
	for _, root := range list {
		free, skip, done := a.Scope(), a.Label(), a.Label()
		a.JumpIf(vm.OpEq, a.Calc(vm.OpAnd, owed, vm.Imm(root.bits)), vm.RegZero, skip)
		index := len(w.Roots)
		w.variable(&s.view.scope, capture.Root{Name: root.Name, Group: capture.Locals, Index: index, Type: root.Type}, root.Variable)
		a.Jump(done)
		if a.Bind(skip); w.Roots[index].Missing == nil {
			a.Store(vm.Imm(vm.BlockAt+w.Roots[index].At), a.New(vm.Imm(f.Reasons.Add(notOwed))))
		}
		a.Bind(done)
		free()
		for _, v := range root.shows {
			step.Shows = append(step.Shows, capture.Shown{
				Variable: v.Variable, Root: index, Later: f.comesLater(s, root.Variable), Always: v.changesUnseen(),
			})
		}
	}
	a.Store(regMarked.Plus(frameOwed), a.Calc(vm.OpAnd, owed, vm.Imm(^settled)))
}

// comesLater reports whether a site lacks a variable whose value would be the same at a later one.
// That holds until it is assigned again, unless it leads to memory that can change.
func (f *followed) comesLater(s *lineSite, v eval.Variable) bool {
	i := slices.IndexFunc(s.view.reading.Variables, func(found locate.Variable) bool { return found.Name == v.Name })
	return i >= 0 && v.Type != noType && !s.view.reading.Variables[i].Now.Whole() && f.isImmutable(v.Type)
}

func (f *followed) isImmutable(t *gobin.Type) bool {
	if t.Kind == reflect.Struct {
		return !slices.ContainsFunc(t.Fields(), func(field gobin.Field) bool { return !f.isImmutable(field.Type) })
	}
	return t.Kind == reflect.String || !f.walker.Refers(t)
}

// showAtReturn adds to the record of a RET what the function's last line assigned.
func (f *followed) showAtReturn(w *recordWriter, step *capture.Step, ret int) {
	// A deferred function may have changed it since.
	defers := func(callee *gobin.Func) bool { return callee.Name == "runtime.deferreturn" }
	if len(f.order) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(f.Callees)), defers) {
		return
	}
	sites, err := f.locator.At(f.Insts[ret].PC, true)
	if err != nil {
		return
	}
	own := sites[len(sites)-1]
	if v, err := f.viewAt(own, f.arch.SP, nil); err == nil {
		f.show(w, step, &lineSite{Site: own, view: v})
	}
}
