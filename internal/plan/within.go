package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// A probe's `within` names an outer function. Its entry marks the goroutine with
// the call's depth, its returns and a panic remove the mark, and a go statement
// hands it on for the new goroutine's whole life. A hit without a mark is filtered.
//
// Of nested outer calls only the outermost matters, since it outlasts the others.

// The words of the mark. A depth is 0 for no such call.
const (
	metDepthAt      = markAt + 8  // of a call that met the condition
	doubtDepthAt    = markAt + 16 // of one for which it could not be evaluated,
	doubtReasonAt   = markAt + 24 // and why not
	inheritedDepth  = 1           // above every frame
	withinOwnerPast = 1           // the goroutine's own address owns a recording's mark
)

type outerCalls struct {
	*compiler
	copies []point
}

// resolveWithin finds the outer function, before any hit is written.
func (c *compiler) resolveWithin(cat *catalog.Catalog) error {
	if c.spec.Within == nil {
		return nil
	}
	if strings.TrimSpace(c.spec.Within.Function) == "" {
		return ofWithin(refuse(probes.Invalid, "it needs the function whose arguments its condition reads"))
	}
	place, refusal := cat.Resolve(probes.Spec{Function: c.spec.Within.Function})
	if refusal != nil {
		return ofWithin(refusal)
	}
	f := place.Functions[0]
	if f.InlinedCalls > 0 {
		c.warn(probes.PartlyInlined, "%s is also inlined elsewhere, and `within` does not follow those calls", f.Name)
	}
	copies, err := c.entries(f)
	if err != nil {
		return ofWithin(err)
	}
	c.outer = &outerCalls{c, slices.DeleteFunc(copies, func(p point) bool { return p.kind < atEntry })}
	c.followers = append(c.followers, c.outer)
	return nil
}

// ofWithin makes a refusal say that it is about the outer function.
func ofWithin(err error) error {
	if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok {
		err = refuse(probes.UnsafeABI, "%v", unsafe)
	}
	r, ok := errors.AsType[*probes.Refusal](err)
	if !ok || strings.HasPrefix(r.Field, "within") {
		return err
	}
	about := *r
	about.Field, about.Detail = "within.function", "within: "+r.Detail
	if r.Code == probes.Inlined {
		about.Detail = "within: the function is inlined wherever it is called, so it has no entry and no return; name one that calls it"
		about.Suggestions = nil
	}
	return &about
}

// write writes the outer function's sites, once those of the hits are known.
func (o *outerCalls) write() error {
	hits := slices.Clone(o.Program.Sites)
	for _, p := range o.copies {
		if o.Redact.Package(p.pkg()) {
			return ofWithin(refuse(probes.Redacted, "this host's agent forbids probes in package %s", p.pkg()))
		}
		if err := o.writeCopy(p, hits); err != nil {
			return ofWithin(err)
		}
	}
	return nil
}

func (o *outerCalls) writeCopy(p point, hits []vm.Site) error {
	exits, err := o.exits(p.Func, 0)
	if err != nil {
		return err
	}
	p.kind = atEntry
	w := &callWriter{compiler: o.compiler, point: o.moveForFloats(p), marksOnly: true}
	if w.entry, err = o.view(w.point); err != nil {
		return err
	}
	if slices.Contains(exits, exit{p.Func, w.PC}) {
		return refuse(probes.Invalid, "%s does nothing, so nothing can be inside it", gobin.PrintName(p.Function))
	}
	first := len(o.Program.Sites)
	if err := o.writeEntry(w); err != nil {
		return err
	}
	// A return's site may lie some instructions before it, and so before a probed line.
	start, _ := o.Binary.FileOffset(p.Func.Entry) // it has a site
	lines := slices.DeleteFunc(slices.Clone(hits), func(s vm.Site) bool {
		return o.spec.Line == 0 || s.Role != vm.Entry || s.Offset-start >= p.Func.End-p.Func.Entry
	})
	for _, e := range exits {
		if len(lines) > 0 {
			err = o.trap(e.fn, e.pc, vm.Return, true)
		} else {
			_, err = w.trapReturn(e)
		}
		if err != nil {
			return err
		}
		o.a.Set(regG, o.arch.G)
		o.a.Set(regCFA, o.arch.SP.Plus(o.cfa(e.fn, e.pc)))
		o.leave(true)
		o.a.Exit()
	}
	// Sites on one instruction run in no fixed order.
	for _, s := range o.Program.Sites[first:] {
		if slices.ContainsFunc(lines, func(line vm.Site) bool { return line.Offset == s.Offset }) {
			return refuse(probes.Invalid,
				"line %d shares an instruction with the entry or a return of %s; name a function that calls it, or use when",
				o.spec.Line, gobin.PrintName(p.Function))
		}
	}
	return nil
}

func (o *outerCalls) writeEntry(w *callWriter) error {
	a := o.a
	if err := o.trap(w.Func, w.PC, vm.Return, true); err != nil {
		return err
	}
	word, known := a.New(vm.Imm(metDepthAt)), a.Label()
	if when := o.exprs.Within; when != nil {
		failed := a.Label()
		o.eval.Blind, o.eval.When = nil, when
		err := o.eval.Condition(&w.entry.scope, when, o.exit.done, failed)
		if o.eval.When = o.exprs.When; err != nil {
			return err
		}
		if o.eval.Blind != nil {
			return o.eval.Blind
		}
		a.Jump(known)
		a.Bind(failed)
		a.Set(word, vm.Imm(doubtDepthAt))
	}
	a.Bind(known)
	a.Set(regG, o.arch.G)
	a.Set(regCFA, o.arch.SP.Plus(o.cfa(w.Func, w.PC)))
	o.goroutine(o.exit.done)

	owner, none, found := a.New(regG.Plus(withinOwnerPast)), a.Label(), a.Label()
	a.FindMark(owner, vm.Imm(markAt), none)
	a.JumpIf(vm.OpEq, a.Loaded(word, 8), vm.RegZero, found)
	a.Exit()
	a.Bind(none)
	a.Store(vm.Imm(metDepthAt), vm.RegZero)
	a.Store(vm.Imm(doubtDepthAt), vm.RegZero)
	a.Bind(found)
	a.Store(word, regDepth)
	a.If(vm.OpEq, word, vm.Imm(doubtDepthAt), func() { a.Store(vm.Imm(doubtReasonAt), eval.RegReason) })
	o.save(owner)
	a.Exit()
	return nil
}

func (o *outerCalls) save(owner vm.Reg) {
	a := o.a
	full, saved := a.Label(), a.Label()
	a.Mark(owner, vm.Imm(markAt), full)
	a.Jump(saved)
	a.Bind(full)
	o.uncounted()
	a.Bind(saved)
}

// leave ends the outer calls at regDepth or deeper. With identify, that is first worked out from regCFA.
func (o *outerCalls) leave(identify bool) {
	a := o.a
	defer a.Scope()()
	owner, done, over := a.New(regG.Plus(withinOwnerPast)), a.Label(), a.Label()
	a.FindMark(owner, vm.Imm(markAt), done)
	if identify {
		o.goroutine(over)
	}
	left := a.New(vm.RegZero)
	for _, at := range []vm.Imm{metDepthAt, doubtDepthAt} {
		a.If(vm.OpNotBelow, a.Loaded(at, 8), regDepth, func() { a.Store(at, vm.RegZero) })
		a.Do(vm.OpOr, left, left, a.Loaded(at, 8))
	}
	a.JumpIf(vm.OpEq, left, vm.RegZero, over)
	o.save(owner)
	a.Jump(done)
	a.Bind(over)
	a.Unmark(owner)
	a.Bind(done)
}

func (o *outerCalls) started(child vm.Reg) {
	a := o.a
	defer a.Scope()()
	done := a.Label()
	a.FindMark(a.New(regG.Plus(withinOwnerPast)), vm.Imm(markAt), done)
	for _, at := range []vm.Imm{metDepthAt, doubtDepthAt} {
		a.Store(at, a.Calc(vm.OpMin, a.Loaded(at, 8), vm.Imm(inheritedDepth)))
	}
	o.save(a.New(child.Plus(withinOwnerPast)))
	a.Bind(done)
}

func (o *outerCalls) unwound() { o.leave(false) }

func (o *outerCalls) ended() {
	defer o.a.Scope()()
	o.a.Unmark(o.a.New(regG.Plus(withinOwnerPast)))
}

// admit writes the test of a hit at a point. Its code falls through if that is inside an outer call.
func (o *outerCalls) admit(p point) {
	a := o.a
	defer a.Scope()()
	inside, outside := a.Label(), a.Label()
	a.Set(eval.RegReason, vm.RegZero)
	a.FindMark(a.New(o.arch.G.Plus(withinOwnerPast)), vm.Imm(markAt), outside)
	// A call is not inside itself, whichever of the two sites at its entry has run first.
	own := p.kind >= atEntry && slices.ContainsFunc(o.copies, func(outer point) bool { return outer.Func == p.Func })
	if own {
		o.call(o.identify, p.Func, p.PC)
	}
	whenOpen := func(at vm.Imm, then func()) {
		depth := a.Loaded(at, 8)
		if own {
			a.If(vm.OpEq, depth, regDepth, func() { a.Set(depth, vm.RegZero) })
		}
		a.If(vm.OpNe, depth, vm.RegZero, then)
	}
	whenOpen(metDepthAt, func() { a.Jump(inside) })
	whenOpen(doubtDepthAt, func() { a.Load(eval.RegReason, vm.Imm(doubtReasonAt), 8) })

	a.Bind(outside)
	if p.kind == atCall { // whose return must not find an earlier call, which ended unseen
		idle := a.Label()
		a.Idle(idle)
		o.call(o.clearStale, p.Func, p.PC)
		a.Bind(idle)
	}
	a.JumpIf(vm.OpEq, eval.RegReason, vm.RegZero, o.exit.filtered)
	a.Jump(o.exit.unevaluated)
	a.Bind(inside)
}
