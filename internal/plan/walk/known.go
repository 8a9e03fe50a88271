package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A copier lets an entry of the table of known types write bytecode. Its
// methods are documented at goruntime.Copier.
type copier struct {
	w  *Walker
	t  *gobin.Type // nil if there is nothing to copy
	at place
	// route is the entry's name and the fields that led here, which names the routines that it asks for.
	route string
}

func (c copier) Type() *gobin.Type             { return c.t }
func (c copier) Named(name string) *gobin.Type { return c.w.Runtime.Known.Named(name) }

func (c copier) is(kinds ...reflect.Kind) bool {
	for _, kind := range kinds {
		if c.t != nil && c.t.Kind == kind {
			return true
		}
	}
	return false
}

func (c copier) Field(path ...string) goruntime.Copier {
	for _, name := range path {
		offset, t := goruntime.Member(c.t, name)
		if c.w.redact.Name(name) || c.at.offset+offset > vm.ItemBytes {
			t = nil
		}
		c.t, c.at, c.route = t, c.at.inside(offset), c.route+"."+name
	}
	return c
}

func (c copier) Show() {
	if c.t != nil {
		c.w.scan(c.t, c.at)
	}
}

func (c copier) Need(levels int) {
	if c.t != nil {
		c.w.lending(levels, c.Show)
	}
}

func (c copier) Plain() {
	if c.t != nil {
		c.w.scanByKind(c.t, c.at)
	}
}

func (c copier) Global(global goruntime.Global) {
	addr, t, found := c.w.bin.Global(global.Package, global.Name)
	if !found || t.Size != wordBytes {
		return
	}
	a := c.w.a
	defer a.Scope()()
	c.w.follow(vm.FollowSequence, a.New(vm.RegBias.Plus(int64(addr))), a.New(vm.Imm(t.Size)), vm.RegZero, c.w.bytes())
}

func (c copier) Follow(then func(goruntime.Copier)) {
	if c.is(reflect.Pointer) {
		c.FollowAs(c.t.Elem(), then)
	}
}

func (c copier) FollowAs(t *gobin.Type, then func(goruntime.Copier)) {
	c.queue(t, func(w *Walker) { then(c.copyTarget(t, vm.RegAddr)) })
}

// queue follows the pointer to a t with a routine of the route's own.
func (c copier) queue(t *gobin.Type, write func(*Walker)) {
	if !c.is(reflect.Pointer, reflect.UnsafePointer) || !isSmall(t) || c.w.redact.Type(t.Path) {
		return
	}
	routine := c.w.routine(c.route, t, func(w *Walker, _ *gobin.Type) { write(w) })
	c.w.a.Follow(vm.FollowPointer, c.at.base, c.at.offset, 0, vm.RegZero, routine)
}

func isSmall(t *gobin.Type) bool { return t != nil && t.Size > 0 && t.Size <= capture.SmallBytes }

func (c copier) copyTarget(t *gobin.Type, addr vm.Reg) copier {
	if !isSmall(t) {
		return copier{w: c.w}
	}
	return copier{c.w, t, place{base: c.w.copyItem(addr, vm.Imm(t.Size))}, c.route}
}

// word loads the word at an offset in the value, or all of a smaller value.
func (c copier) word(offset int64) vm.Reg {
	return c.w.a.Loaded(c.at.base.Plus(c.at.offset+offset), min(c.t.Size, wordBytes))
}

// present reports whether each operand is nil or at a field that exists.
func present(operands ...goruntime.Copier) bool {
	for _, operand := range operands {
		if operand != nil && operand.Type() == nil {
			return false
		}
	}
	return true
}

func (c copier) Elements(count goruntime.Copier) {
	if !c.is(reflect.Pointer) || !present(count) {
		return
	}
	w := c.w
	defer w.a.Scope()()
	torn := w.a.Label()
	defer w.a.Bind(torn)
	c.checkCount(count.(copier).word(0), c.t.Elem().Size, torn)
	n := w.a.Calc(vm.OpMin, count.(copier).word(0), vm.Imm(w.limits.Items))
	w.follow(vm.FollowSequence, c.word(0), n, vm.RegZero, w.values(c.t.Elem()))
}

// checkCount goes to torn if so many elements at the pointer overrun its allocation. Such a pointer and its
// count are no header, so it is the pointer, an interface's data word, that becomes capture.Changing.
func (c copier) checkCount(count vm.Reg, elementBytes int64, torn vm.Label) {
	a := c.w.a
	defer a.Scope()()
	overrun, fits := a.Label(), a.Label()
	jumpIfOverrun(a, c.w.bin, c.w.Runtime.Heap, c.word(0), count, elementBytes, spanAt, overrun)
	a.Jump(fits)
	a.Bind(overrun)
	a.Store(c.at.base.Plus(c.at.offset), a.New(vm.Imm(capture.Changing)))
	a.Jump(torn)
	a.Bind(fits)
}

// Window also copies the text around what is shown, in which a secret's name may be.
func (c copier) Window(from, to goruntime.Copier) {
	if !c.is(reflect.Pointer, reflect.String, reflect.Slice) || !present(from, to) {
		return
	}
	w, a := c.w, c.w.a
	defer a.Scope()()
	start, end := a.New(vm.RegZero), a.Temp()
	if to != nil {
		a.Set(end, to.(copier).word(0))
	} else {
		a.Set(end, c.word(goruntime.LenAt))
	}
	torn := a.Label()
	defer a.Bind(torn)
	if c.is(reflect.Pointer) {
		c.checkCount(end, 1, torn)
	} else {
		w.scanSequence(c.at.base, c.at.offset, vm.Imm(1))
	}
	if from != nil {
		a.Set(start, from.(copier).word(0))
	}
	a.If(vm.OpBelow, start, end, func() {
		a.Do(vm.OpMin, end, end, start.Plus(int64(w.limits.String+capture.TextAfter)))
		a.Do(vm.OpSub, start, start, a.Calc(vm.OpMin, start, vm.Imm(capture.TextBefore)))
		addr := a.Calc(vm.OpAdd, c.word(goruntime.PointerAt), start)
		w.follow(vm.FollowSequence, addr, a.Calc(vm.OpSub, end, start), vm.RegZero, w.bytes())
	})
}

func (c copier) Described(descriptor, flags goruntime.Copier, indirect int64) {
	if !present(c, descriptor, flags) {
		return
	}
	w, a := c.w, c.w.a
	defer a.Scope()()
	t := descriptor.(copier).word(0)
	isIndirect := a.Calc(vm.OpAnd, flags.(copier).word(0), vm.Imm(indirect))
	a.If(vm.OpNe, t, vm.RegZero, func() {
		a.If(vm.OpNe, isIndirect, vm.RegZero, func() { w.ReferDynamic(t, c.word(0)) })
		a.If(vm.OpEq, isIndirect, vm.RegZero, func() { w.ScanDynamic(t, a.New(c.at.base.Plus(c.at.offset))) })
	})
}

func (c copier) Switch(cases []goruntime.Case, otherwise func()) {
	if !c.is(reflect.Interface) {
		return
	}
	a := c.w.a
	defer a.Scope()()
	done := a.Label()
	linked := a.Calc(vm.OpSub, c.word(goruntime.TypeAt), vm.RegBias)
	for _, one := range cases {
		t := c.Named(one.Type)
		if t == nil || t.Runtime == 0 {
			continue
		}
		a.If(vm.OpEq, linked, vm.Imm(t.Runtime), func() {
			c.w.listHeader(c.at.base, c.at.offset)
			one.Copy(copier{c.w, t, c.at.inside(goruntime.DataAt), c.route + "." + one.Type})
			a.Jump(done)
		})
	}
	otherwise()
	a.Bind(done)
}

func (c copier) If(then, otherwise func()) {
	if c.t == nil {
		return
	}
	a := c.w.a
	defer a.Scope()()
	value := c.word(0)
	if then != nil {
		a.If(vm.OpNe, value, vm.RegZero, then)
	}
	if otherwise != nil {
		a.If(vm.OpEq, value, vm.RegZero, otherwise)
	}
}

// lending writes a scan with more depth.
func (w *Walker) lending(levels int, scan func()) {
	if levels == 0 {
		scan()
		return
	}
	w.depth += levels
	w.a.Do(vm.OpAdd, vm.RegDepth, vm.RegDepth, vm.Imm(levels))
	scan()
	w.a.Do(vm.OpSub, vm.RegDepth, vm.RegDepth, vm.Imm(levels))
	w.depth -= levels
}
