package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A frame is a struct whose fields are being scanned: its next field's record,
// the end of the records, and its offset in the element.
const frameBytes = 24

// descriptorBytes covers what is read of any kind's descriptor.
const descriptorBytes = 80

func (w *Walker) scanInterface(empty bool, base vm.Reg, offset int64) {
	job, write := "empty interface", (*Walker).emptyInterface
	if !empty {
		job, write = "interface", (*Walker).interfaceWithMethods
	}
	w.listHeader(base, offset)
	w.a.Follow(vm.FollowInterface, base, offset, 0, vm.RegZero, w.routine(job, nil, write))
}

// interfaceWithMethods starts with an itab in RegAux, and goes on with its type.
func (w *Walker) interfaceWithMethods(*gobin.Type) {
	at := w.a.Copy(w.a.New(vm.RegAux.Plus(w.Runtime.ItabType)), vm.Imm(8), w.next)
	w.a.Load(vm.RegAux, at, 8)
	w.a.Jump(w.routine("empty interface", nil, (*Walker).emptyInterface))
}

// emptyInterface starts with a descriptor in RegAux and the data word in RegAddr.
func (w *Walker) emptyInterface(*gobin.Type) {
	a, rt := w.a, w.Runtime
	w.raiseDepth()
	w.spend()

	direct := a.Peeked(vm.RegAux.Plus(rt.DirectByte), 1, w.next)
	a.Do(vm.OpAnd, direct, direct, vm.Imm(rt.DirectMask))
	a.JumpIf(vm.OpEq, direct, vm.RegZero, w.dynamicValues())
	// The data word is the value: one reference, so the scan queues nothing that
	// comes back to this place.
	a.Store(vm.Imm(referenceAt+16), vm.RegAddr)
	a.Set(vm.RegAddr, vm.Imm(referenceAt+16))
	a.Jump(w.dynamicScan())
}

// ScanDynamic is Scan for the type whose descriptor is at the address in t.
func (w *Walker) ScanDynamic(t, at vm.Reg) {
	defer w.a.Scope()()
	w.follow(vm.FollowPointer, w.entryFor(at, 0), vm.RegZero, t, w.laterScan())
}

// laterScan is dynamicScan as a routine that is queued. Other items are copied
// meanwhile, so RegAddr names both the values and their item, as entryFor does.
func (w *Walker) laterScan() vm.Label {
	return w.routine("later scan", nil, func(w *Walker, _ *gobin.Type) {
		a := w.a
		a.Do(vm.OpAnd, regItem, vm.RegAddr, vm.Imm(^offsetMask))
		a.Do(vm.OpSub, vm.RegAddr, vm.RegAddr, regItem.Plus(-vm.RecordAt))
		a.Jump(w.dynamicScan())
	})
}

// dynamicValues is the routine for RegCount values of type RegAux at RegAddr.
func (w *Walker) dynamicValues() vm.Label {
	return w.routine("dynamic values", nil, func(w *Walker, _ *gobin.Type) {
		a := w.a
		size := a.Peeked(vm.RegAux.Plus(w.Runtime.Size), 8, w.next)
		a.JumpIf(vm.OpEq, size, vm.RegZero, w.next)
		count := a.Calc(vm.OpDiv, a.New(vm.Imm(pieceBytes)), size)
		a.If(vm.OpEq, count, vm.RegZero, func() { a.Set(count, vm.Imm(1)) })
		a.Do(vm.OpMin, count, count, vm.Imm(pieceElements))
		a.Do(vm.OpMin, count, count, vm.RegCount)
		a.Do(vm.OpMul, size, size, count)
		at := w.copyItem(vm.RegAddr, a.Calc(vm.OpMin, size, vm.Imm(vm.ItemBytes)))
		w.queueRest(count, size)
		a.Set(vm.RegAddr, at)
		a.Set(vm.RegCount, count)
		a.Jump(w.dynamicScan())
	})
}

// dynamicScan is the routine that scans RegCount values of type RegAux at
// RegAddr in scratch memory. It goes through the type once, and at each
// reference through all the values, so a slice costs few reads of descriptors.
func (w *Walker) dynamicScan() vm.Label {
	return w.routine("dynamic scan", nil, func(w *Walker, _ *gobin.Type) {
		a, rt := w.a, w.Runtime
		s := &dynamicScanner{Walker: w, t: a.New(vm.RegAux), offset: a.New(vm.RegZero), stride: a.New(vm.RegZero), resume: a.Label()}
		s.marker, s.markerOffset = a.Temp(), a.New(vm.Imm(-1))
		frame := a.New(vm.Imm(framesAt))

		s.visit = a.Here()
		a.Read(a.New(vm.Imm(descriptorAt)), s.t, vm.Imm(descriptorBytes), s.resume)
		s.kind = a.Loaded(vm.Imm(descriptorAt+rt.Kind), 1)
		a.Do(vm.OpAnd, s.kind, s.kind, vm.Imm(rt.KindMask))
		a.If(vm.OpEq, s.word(rt.PtrBytes), vm.RegZero, func() {
			s.on(reflect.Array, func() {
				a.JumpIf(vm.OpNe, s.word(rt.ArrayLen), vm.RegZero, s.resume)
				a.Set(s.marker, s.word(rt.ArrayElem))
				a.Set(s.markerOffset, s.offset)
			})
			a.Jump(s.resume)
		})
		a.If(vm.OpEq, s.stride, vm.RegZero, func() { a.Set(s.stride, s.word(rt.Size)) })
		a.JumpIf(vm.OpNotBelow, s.offset, vm.Imm(vm.ItemBytes-16), s.resume) // past what was copied
		s.references()
		s.on(reflect.Struct, func() {
			linked := a.Calc(vm.OpSub, s.t, vm.RegBias)
			for _, t := range goruntime.Described(w.bin, hasOwnScan) {
				if t.Kind != reflect.Struct {
					continue
				}
				a.If(vm.OpEq, linked, vm.Imm(t.Runtime), func() {
					s.each(func(at vm.Reg) { w.Scan(t, at, 0) })
					a.Jump(s.resume)
				})
			}
			a.JumpIf(vm.OpNotBelow, frame, vm.Imm(framesEnd), s.resume)
			fields, end := s.word(rt.StructFields), s.word(rt.StructFields+8)
			a.Do(vm.OpMul, end, end, vm.Imm(rt.FieldSize))
			a.Store(frame, fields)
			a.Store(frame.Plus(8), a.Calc(vm.OpAdd, end, fields))
			a.Store(frame.Plus(16), s.offset)
			a.Do(vm.OpAdd, frame, frame, vm.Imm(frameBytes))
		})

		a.Bind(s.resume)
		a.JumpIf(vm.OpEq, frame, vm.Imm(framesAt), w.next)
		field := a.Loaded(frame.Plus(-frameBytes), 8)
		a.If(vm.OpNotBelow, field, a.Loaded(frame.Plus(8-frameBytes), 8), func() {
			a.Do(vm.OpSub, frame, frame, vm.Imm(frameBytes))
			a.Jump(s.resume)
		})
		a.Store(frame.Plus(-frameBytes), a.New(field.Plus(rt.FieldSize)))
		a.Read(a.New(vm.Imm(descriptorAt)), field, vm.Imm(rt.FieldSize), w.next)
		a.Set(s.t, s.word(rt.FieldType))
		a.Do(vm.OpShr, s.offset, s.word(rt.FieldOffset), vm.Imm(rt.FieldOffsetShift))
		a.Do(vm.OpAdd, s.offset, s.offset, a.Loaded(frame.Plus(16-frameBytes), 8))
		a.Jump(s.visit)
	})
}

type dynamicScanner struct {
	*Walker
	t, kind vm.Reg // the type being visited, whose descriptor is at descriptorAt
	offset  vm.Reg // of it in each value
	stride  vm.Reg // the size of a value

	// The element type and the offset of the last empty array. That is how
	// atomic.Pointer records the type of the untyped pointer beside it.
	marker, markerOffset vm.Reg

	visit, resume vm.Label // look at t; go on to the next field
}

func (s *dynamicScanner) word(offset int64) vm.Reg { return s.a.Loaded(vm.Imm(descriptorAt+offset), 8) }

func (s *dynamicScanner) on(kind reflect.Kind, write func()) {
	s.a.If(vm.OpEq, s.kind, vm.Imm(kind), func() {
		write()
		s.a.Jump(s.resume)
	})
}

// each writes a loop over the visited part of every value.
func (s *dynamicScanner) each(write func(at vm.Reg)) {
	a := s.a
	defer a.Scope()()
	at, end := a.Calc(vm.OpAdd, vm.RegAddr, s.offset), a.Calc(vm.OpMul, s.stride, vm.RegCount)
	a.Do(vm.OpAdd, end, end, at)
	a.For(at, end, s.stride, func(vm.Label) { write(at) })
}

func (s *dynamicScanner) references() {
	a, rt := s.a, s.Runtime
	follow := func(how vm.Follow, limit int, aux vm.Reg, routine vm.Label) {
		s.each(func(at vm.Reg) {
			if how&vm.FollowSequence != 0 {
				s.listHeader(at, 0)
			}
			a.Follow(how, at, 0, int64(limit), aux, routine)
		})
	}
	s.on(reflect.String, func() { s.each(func(at vm.Reg) { s.scanString(at, 0) }) })
	s.on(reflect.Pointer, func() { follow(vm.FollowPointer|vm.FollowDeeper, 0, s.word(rt.PtrElem), s.dynamicValues()) })
	s.on(reflect.UnsafePointer, func() {
		a.If(vm.OpEq, s.markerOffset, s.offset, func() {
			a.Set(s.t, s.marker)
			a.Set(s.markerOffset, vm.Imm(-1))
			a.Jump(s.visit)
		})
	})
	s.on(reflect.Interface, func() {
		a.If(vm.OpEq, s.word(rt.InterfaceMethods+8), vm.RegZero, func() {
			s.each(func(at vm.Reg) { s.scanInterface(true, at, 0) })
			a.Jump(s.resume)
		})
		s.each(func(at vm.Reg) { s.scanInterface(false, at, 0) })
	})
	s.on(reflect.Slice, func() {
		elem := s.word(rt.SliceElem)
		a.If(vm.OpEq, a.Peeked(elem.Plus(rt.Size), 8, s.resume), vm.Imm(1), func() {
			follow(vm.FollowSequence, s.bytesLimit(), vm.RegZero, s.bytes()) // at any depth, as it may be a net.IP
			a.Jump(s.resume)
		})
		follow(vm.FollowSequence|vm.FollowDeeper, s.limits.Items, elem, s.dynamicValues())
	})
	s.on(reflect.Map, func() { follow(vm.FollowPointer, 0, s.t, s.routine("dynamic map", nil, (*Walker).dynamicMap)) })
	s.on(reflect.Func, func() { s.each(func(at vm.Reg) { s.scanFunc(at, 0) }) })
	s.on(reflect.Chan, func() { s.each(func(at vm.Reg) { s.scanChan(at, 0) }) })
	s.on(reflect.Array, func() {
		elem, count := s.word(rt.ArrayElem), s.word(rt.ArrayLen)
		a.If(vm.OpEq, count, vm.Imm(1), func() {
			a.Set(s.t, elem)
			a.Jump(s.visit)
		})
		a.Do(vm.OpMin, count, count, vm.Imm(s.limits.Items))
		s.each(func(at vm.Reg) { s.follow(vm.FollowSequence, s.entryFor(at, 0), count, elem, s.laterScan()) })
	})
}
