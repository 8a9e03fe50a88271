package plan

import (
	"math"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/plan/reach"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A callee that is not followed is seen from its caller: its arguments at the CALL, and
// its results just after. The ABI places both as it does at the callee's own entry and RET.

// An inlinedKey names the calls of one function that are inlined on one line.
type inlinedKey struct {
	outer    *capture.Inlined // whether it is shown or not
	function string
	line     int
}

// inlinedAt returns the inlined calls around a node, outermost first, as keys.
func (f *followed) inlinedAt(node int32) []inlinedKey {
	if node < 0 {
		return nil
	}
	call := f.FunctionOf(node)
	keys := f.inlinedAt(f.Node[call.At])
	key := inlinedKey{function: call.Name, line: int(f.Line[call.At])}
	if len(keys) > 0 {
		key.outer = f.inlined[keys[len(keys)-1]]
	}
	if f.inlined[key] == nil {
		f.inlined[key] = &capture.Inlined{Function: f.describe(call, nil), Line: key.line}
	}
	return append(keys, key)
}

// stepAt starts the description of a step on a line of a node. An inlined call that
// nothing shows the start of is left out, and what it does counts as its caller's.
func (f *followed) stepAt(kind capture.StepKind, node int32, line int) *capture.Step {
	step := &capture.Step{Kind: kind}
	function, shownFile, lineKnown := f.FunctionOf(-1), f.Func.File, false
	note := func(line int) {
		secret := f.isSecret(function, line)
		step.Tells = step.Tells || secret && f.tells(function, line)
		if step.Secret = step.Secret || secret; !lineKnown {
			step.Line, lineKnown = line, true
		}
	}
	for _, key := range f.inlinedAt(node) {
		in := f.inlined[key]
		note(key.line)
		if f.shown[key] {
			in.Line, in.Secret, shownFile = step.Line, step.Secret, in.Function.File
			step.Inlined, step.Secret, lineKnown = append(step.Inlined, in), false, false
		}
		if steps.IsRangeBody(key.function) && in.Function.File == shownFile {
			lineKnown = false // its lines are those of the function that it is written in
		}
		function = gobin.InlinedCall{Name: in.Function.Function, File: in.Function.File}
	}
	note(line)
	return step
}

// depthOf returns how many levels some inlined calls add.
func depthOf(inlined []*capture.Inlined) (depth int) {
	for _, in := range inlined {
		if in.Function.LoopBody {
			depth = 0
		} else if !in.Function.Wrapper {
			depth++
		}
	}
	return depth
}

func (f *followed) addCalls() {
	for i, in := range f.Insts {
		if in.Flow == arch.Call {
			step := f.stepAt(capture.StepCall, f.Node[i], int(f.Line[i]))
			step.Spelt = len(step.Inlined) == len(f.inlinedAt(f.Node[i]))
			f.Recording.Callers[in.PC+uint64(in.Len)] = step
		}
	}
	// Backwards, so that a return knows of the next call's site. There it comes first, even before lines.
	for _, call := range slices.Backward(f.Calls) {
		in := &f.Insts[call.Inst]
		step := f.Recording.Callers[in.PC+uint64(in.Len)]
		tooDeep := f.Level+depthOf(step.Inlined) >= f.Record.Calls
		if f.reach.Follows(call.Callee) && !call.Callee.Wrapper || tooDeep && f.Lines {
			continue
		}
		callees := f.calleesOf(call, tooDeep)
		after, ok := f.afterCall(call.Inst, callees)
		if !ok || f.callSites > math.MaxUint16 {
			f.describeCode(f.Func).Unseen[callUnseen] = append(f.describeCode(f.Func).Unseen[callUnseen], step.Line)
			continue
		}
		f.events[after] = slices.Insert(f.events[after], 0, func() error { return f.writeCallEnd(callees) })
		f.events[call.Inst] = append(f.events[call.Inst], func() error { return f.writeCallStart(in, *step, callees) })
	}
}

const callUnseen = "a call on the line has no instruction after it that can be trapped"

// A callee is one function that a call site is ready for.
type callee struct {
	fn     *gobin.Func // nil for any other
	call   *callWriter // nil if its values are not captured
	number int         // tells the return which it was
}

func (f *followed) calleesOf(call reach.Call, timeOnly bool) (list []callee) {
	candidates := []*gobin.Func{call.Callee}
	if call.Callee == nil {
		candidates = append(slices.Clip(call.Candidates), nil)
	}
	for _, fn := range candidates {
		f.callSites++
		c := callee{fn: fn, number: f.callSites}
		if fn != nil && !timeOnly {
			p := point{locate.Site{PC: fn.Entry, Func: fn, Function: fn.Name, Node: -1, Entry: true}, atCall}
			if _, err := f.Binary.Decode(fn); err == nil {
				if v, err := f.view(p); err == nil {
					c.call = &callWriter{compiler: f.compiler, point: p, entry: v}
				}
			}
		}
		list = append(list, c)
	}
	return list
}

// afterCall returns the instruction at which a call's results are read. That is the next,
// or a later one that the kernel emulates, if the results come to it unchanged.
func (f *followed) afterCall(call int, callees []callee) (int, bool) {
	hasResults := slices.ContainsFunc(callees, func(c callee) bool { return c.call != nil && len(c.call.entry.scope.Results) > 0 })
	first := -1
	for i := call + 1; i < len(f.Insts); i++ {
		in := &f.Insts[i]
		if f.events[i] != nil || in.Flow == arch.Return || in.Emulated && in.Class != arch.Nop {
			return i, true // which is a site already, or a cheap one
		}
		if first < 0 && !in.Refused && in.Class != arch.Nop {
			first = i
		}
		keepsResults := in.Class == arch.Nop || in.Class == arch.Compare || in.Class == arch.Move && (!hasResults || spills(in, callees))
		if !keepsResults || in.Flow != arch.Next || i+1 < len(f.Insts) && f.SP[i+1] != f.SP[call] {
			break
		}
	}
	return first, first >= 0
}

// spills reports whether an instruction only stores a register in the frame, where no result is.
func spills(in *arch.Inst, callees []callee) bool {
	onStack := func(c callee) bool {
		return c.call != nil && c.call.entry.signature != nil &&
			slices.ContainsFunc(c.call.entry.signature.Results, func(r gobin.Param) bool { return r.OnStack })
	}
	return in.Slot.Access == arch.Stores && !slices.ContainsFunc(callees, onStack)
}

// asCallee writes code that sees the stack pointer as a callee does at its entry and at its RET.
func (f *followed) asCallee(write func()) {
	f.a.Set(f.arch.SP, f.arch.SP.Plus(-f.Binary.CPU.Pushed))
	write()
	f.a.Set(f.arch.SP, f.arch.SP.Plus(f.Binary.CPU.Pushed))
}

func (f *followed) writeCallStart(in *arch.Inst, step capture.Step, callees []callee) error {
	a, done := f.a, f.a.Label()
	defer a.Bind(done)
	defer a.Scope()()
	a.JumpIf(vm.OpNotBelow, regLevel, vm.Imm(f.Record.Calls), done)
	target := a.New(vm.Imm(in.Target))
	if in.Target != 0 {
		step.Function = f.describeCode(callees[0].fn)
	} else if number, ok := f.Binary.CPU.CalledRegister(in); ok {
		reg, _ := f.arch.Numbered(number)
		a.Do(vm.OpSub, target, reg, vm.RegBias)
	}
	f.setWord(capture.StepWordAt, target)
	for _, c := range callees {
		other := a.Label()
		if c.fn != nil {
			a.JumpIf(vm.OpNe, target, vm.Imm(c.fn.Entry), other)
		}
		f.setCall(c.number)
		f.asCallee(func() {
			f.send(new(step), func(w *recordWriter) {
				if c.call != nil {
					f.listOfCallee(w, c.call, c.call.entry, capture.Args)
				}
			})
		})
		a.Jump(done)
		a.Bind(other)
	}
	return nil
}

func (f *followed) writeCallEnd(callees []callee) error {
	a, done := f.a, f.a.Label()
	defer a.Bind(done)
	defer a.Scope()()
	a.JumpIf(vm.OpEq, regLevel, vm.Imm(unfollowed), done)
	open := a.Loaded(regMarked.Plus(frameCall), 2) // the instruction can be reached in other ways too
	a.Set(vm.RegCallNote, vm.RegZero)
	for _, c := range callees {
		a.If(vm.OpEq, open, vm.Imm(c.number), func() {
			f.setCall(0)
			f.asCallee(func() {
				f.send(&capture.Step{Kind: capture.StepReturn}, func(w *recordWriter) {
					if c.call != nil {
						f.listOfCallee(w, c.call, c.call.returnView(exit{c.fn, c.fn.Entry}, 0), capture.Results)
					}
				})
			})
		})
	}
	return nil
}

var forbiddenPackage = probes.Note{Code: probes.Redacted, Reason: "this host's agent forbids probes in the function's package"}

func (f *followed) listOfCallee(w *recordWriter, call *callWriter, v *view, group capture.Group) {
	if f.Redact.Package(call.pkg()) {
		v = newView(call.point)
		v.unknown[group] = forbiddenPackage
	}
	w.list(v, group)
}
