package plan

import (
	"math"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// callWriter writes the sites of one function of a call probe.
type callWriter struct {
	*compiler
	point
	entry *view
	late  bool // the condition needs the call's end, so the token is taken there
	held  bool // the entry's record waits in the kernel
	// failures are those that the condition asks for, if they have sites of their own: see call_failing.go.
	failures eval.Failures
	// marksOnly says that no call is opened: the returns are those of a probe's outer function.
	marksOnly bool
	tells     bool // some line of the function puts a secret in a failure
}

// A way out of a call. A wrapper that ends in a jump leaves through its target's.
type exit struct {
	fn *gobin.Func
	pc uint64
}

func (c *compiler) writeCall(p point) error {
	exits, err := c.exits(p.Func, 0)
	if err != nil {
		return err
	}
	w := &callWriter{compiler: c, point: c.moveForFloats(p)}
	if w.entry, err = c.view(w.point); err != nil {
		return err
	}
	w.tells = w.tellsSecret()
	w.lateFloats(exits)
	w.findFailures(exits)
	unwound := c.a.Label()
	if err := w.writeEntry(unwound); err != nil {
		return err
	}
	// A function that is only a RET has one site, and its code goes straight on.
	own := slices.Index(exits, exit{p.Func, w.PC})
	if own >= 0 {
		exits[0], exits[own] = exits[own], exits[0]
	} else {
		c.a.Exit()
	}
	endings := map[string]vm.Label{}
	for i, e := range exits {
		if err := w.writeReturn(e, own >= 0 && i == 0, endings); err != nil {
			return err
		}
	}
	if err := w.writeFailures(unwound, endings); err != nil {
		return err
	}
	c.a.Registers(regTemps, walk.FirstRegister-1)
	c.a.Bind(unwound)
	c.calls = true
	overdue := c.a.Label()
	if w.timed() {
		c.a.JumpIf(vm.OpEq, vm.RegCallDepth, vm.RegZero, overdue)
	}
	if err := w.writeEnd(w.panicView(), vm.KindPanicked, c.unwind); err != nil || !w.timed() {
		return err
	}
	c.a.Bind(overdue)
	return w.writeOverdue()
}

func (c *compiler) exits(fn *gobin.Func, jumps int) ([]exit, error) {
	insts, err := c.Binary.Decode(fn)
	if err != nil {
		return nil, err
	}
	var exits []exit
	for _, in := range insts {
		leaves := in.Flow == arch.Jump && (in.Target < fn.Entry || in.Target >= fn.End)
		switch {
		case in.Flow == arch.Return:
			exits = append(exits, exit{fn, in.PC})
		case leaves, in.Flow == arch.Indirect && fn.Wrapper && fn.SPDelta(in.PC) == 0:
			// Under a pattern the target may be probed too, and its entry would
			// take the wrapper's call, at the same depth, for a stale one.
			target := c.Binary.FuncAt(in.Target)
			if !leaves || target == nil || target.Unsafe() != "" || jumps > 2 || c.spec.FunctionPattern != "" {
				r := refuse(probes.UnsafeABI,
					`%s ends in a jump to another function, so its return cannot be seen; probe that function, or use at "entry"`, fn.Name)
				if target != nil && target.Unsafe() == "" {
					r.Suggestions = []string{gobin.BaseName(target.Name)}
				}
				return nil, r
			}
			more, err := c.exits(target, jumps+1)
			if err != nil {
				return nil, err
			}
			exits = append(exits, slices.DeleteFunc(more, func(e exit) bool { return slices.Contains(exits, e) })...)
		}
	}
	return exits, nil
}

func (w *callWriter) writeEntry(unwound vm.Label) error {
	a, scope := w.a, &w.entry.scope
	if err := w.startHit(w.point); err != nil {
		return err
	}
	idle := a.Label()
	a.Idle(idle)
	w.call(w.clearStale, w.Func, w.PC)
	a.Bind(idle)

	if w.late = w.exprs.When != nil && scope.Late(w.exprs.When); w.late {
		w.eval.Blind = nil
		if err := w.eval.Keep(scope, w.exprs.When); err != nil {
			return err
		}
		if w.eval.Blind != nil {
			return w.eval.Blind
		}
		w.filterEarly(unwound)
	} else {
		if err := w.condition(scope, w.exit); err != nil {
			return err
		}
		if w.spec.Metric == nil {
			a.Token(w.exit.done)
		}
	}
	if err := w.keepForEnd(scope); err != nil {
		return err
	}
	w.call(w.identify, w.Func, w.PC)
	if w.spec.Metric != nil {
		a.Begin(0, 0) // holding a call saves a record, so it needs an empty one
	} else if err := w.captureStart(w.point, w.entry); err != nil {
		return err
	}

	w.noteDict(w.entry.dict)
	w.noteStart(eval.AtEntry)
	mode := vm.ModeSent
	if w.held = w.late || scope.Kept.Any() || w.spec.Metric != nil; w.held {
		mode = vm.ModeHeld
	}
	a.OpenWatched(mode, regDepth, w.arch.G, unwound)
	return nil
}

// keepForEnd saves what the metric, the watches and the log need of the entry.
func (w *callWriter) keepForEnd(scope *eval.Scope) error {
	for _, e := range w.metricExpressions() {
		if err := w.eval.Keep(scope, e); err != nil {
			return err
		}
	}
	for _, e := range w.expressions() {
		if scope.Late(e.Expr) {
			if err := w.eval.Keep(scope, e.Expr); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteDict saves a generic function's dictionary, which its results need too.
func (w *callWriter) noteDict(dict *eval.Variable) {
	a, noted := w.a, w.a.Label()
	if w.entry.dict != nil {
		a.Set(vm.RegCallNote, vm.RegZero)
	}
	if dict != nil {
		w.eval.Locate(*dict, noted, func(v eval.Value) { a.Set(vm.RegCallNote, w.eval.Word(v)) })
	}
	a.Bind(noted)
}

// writeReturn writes one return's site. Returns that have their results in the
// same places share the rest of their code, which endings holds.
func (w *callWriter) writeReturn(e exit, atEntry bool, endings map[string]vm.Label) error {
	floor := int64(0)
	if !atEntry {
		var err error
		if floor, err = w.trapReturn(e); err != nil {
			return err
		}
	}
	return w.writeReturned(e, floor, endings)
}

// widePattern is the most functions whose source is fetched and analysed only for what their ends show.
const widePattern = 100

func (c *compiler) returnLine(y *gobin.Body, ret int) int {
	if c.matched > widePattern {
		return locate.ReturnLine(c.Binary, y, ret)
	}
	return c.locator.ReturnLine(y, ret)
}

// writeReturned writes the code that goes on with the registers as they are at an exit.
func (w *callWriter) writeReturned(e exit, floor int64, endings map[string]vm.Label) error {
	a := w.a
	w.call(w.closeCall, e.fn, e.pc)
	ret, _ := arch.Search(w.body(e.fn).Insts, e.pc)
	a.Set(regLine, vm.Imm(w.returnLine(w.body(e.fn), ret)))
	v := w.returnView(e, floor)
	if ending, ok := endings[v.key()]; ok {
		a.Jump(ending)
		return nil
	}
	endings[v.key()] = a.Here()
	return w.writeEnd(v, vm.KindReturned, w.exit)
}

// trapReturn writes sites whose code goes on with the registers as they are at
// an exit. It returns the lowest offset from the CFA that they can all read.
func (w *callWriter) trapReturn(e exit) (floor int64, err error) {
	a, y := w.a, w.body(e.fn)
	var ways []locate.Approach
	if !w.plainSites && e.fn == w.Func {
		ways = locate.Approaches(w.Binary, y, w.PC, e.pc)
	}
	hasFloat := func(r gobin.Param) bool { return slices.ContainsFunc(r.Pieces, isFloat) }
	if sig := w.entry.signature; ways == nil && sig != nil && slices.ContainsFunc(sig.Results, hasFloat) {
		ways = slices.DeleteFunc(locate.Epilogue(w.Binary, y, e.pc), func(way locate.Approach) bool { return way.Site == w.PC })
	}
	if len(ways) == 0 {
		return 0, w.startReturn(e.fn, e.pc)
	}
	there, floor := a.Label(), int64(math.MinInt64)
	for _, way := range ways {
		if err := w.startReturn(e.fn, way.Site); err != nil {
			return 0, err
		}
		way.Replay(a, w.exit.done)
		a.Jump(there)
		floor = max(floor, -w.cfa(e.fn, way.Site))
	}
	a.Bind(there)
	return floor, nil
}

// startReturn starts the code of a site that stands for a return.
func (w *callWriter) startReturn(fn *gobin.Func, pc uint64) error {
	err := w.trap(fn, pc, vm.Return, w.marksOnly)
	if !w.marksOnly {
		w.a.Idle(w.exit.done)
	}
	return err
}

// writeEnd writes what follows the popping of a call.
func (w *callWriter) writeEnd(v *view, kind vm.Kind, o outcomes) error {
	if w.failures != 0 {
		w.a.JumpIf(vm.OpEq, w.a.Loaded(vm.Imm(eval.StartedAt), 8), eval.Rejected, o.filtered)
	}
	if w.late {
		if err := w.condition(&v.scope, o); err != nil {
			return err
		}
	}
	if w.spec.Metric != nil {
		return w.observe(&v.scope, o)
	}
	if w.failures != 0 {
		w.failureToken(v, o.done)
	} else if w.late {
		w.a.Token(o.done)
	}
	if w.held {
		w.a.Release(o.done)
	}
	if err := w.captureEnd(v, w.failures != 0); err != nil {
		return err
	}
	w.a.Emit(kind)
	w.a.Jump(o.done)
	return nil
}
