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
		w.checkBeforeValues()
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
		s.marker, s.markerOffset, s.lent = a.Temp(), a.New(vm.Imm(-1)), a.New(vm.RegZero)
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
			s.knownTypes(reflect.Struct)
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

	lent vm.Reg // the depth that an earlier field lends to interfaces with methods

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
		s.each(func(at vm.Reg) { a.Follow(how, at, 0, int64(limit), aux, routine) })
	}
	s.on(reflect.String, func() { s.each(func(at vm.Reg) { s.scanString(at, 0) }) })
	s.on(reflect.Pointer, s.pointers)
	s.on(reflect.UnsafePointer, func() {
		a.If(vm.OpEq, s.markerOffset, s.offset, func() {
			a.Set(s.t, s.marker)
			a.Set(s.markerOffset, vm.Imm(-1))
			a.Jump(s.visit)
		})
	})
	s.on(reflect.Interface, s.interfaces)
	s.on(reflect.Slice, func() {
		elem := s.word(rt.SliceElem)
		size := a.Peeked(elem.Plus(rt.Size), 8, s.resume)
		a.JumpIf(vm.OpEq, size, vm.RegZero, s.resume)
		s.each(func(at vm.Reg) { s.scanSequence(at, 0, size) })
		a.If(vm.OpEq, size, vm.Imm(1), func() {
			follow(vm.FollowSequence, s.bytesLimit(), vm.RegZero, s.bytes()) // at any depth, as it may be a net.IP
			a.Jump(s.resume)
		})
		follow(vm.FollowSequence|vm.FollowDeeper, s.limits.Items, elem, s.dynamicValues())
	})
	s.on(reflect.Map, func() {
		s.knownTypes(reflect.Map)
		follow(vm.FollowPointer, 0, s.t, s.routine("dynamic map", nil, (*Walker).dynamicMap))
	})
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

// hasOwnScan reports whether the table has a type scanned otherwise than its descriptor would.
func hasOwnScan(known *goruntime.Known) bool {
	return known.Copy != nil || known.Fields != nil || known.Lends > 0
}

// knownTypes scans the type being visited as a static one, if it is of this kind and has a scan of its own.
func (s *dynamicScanner) knownTypes(kind reflect.Kind) {
	s.switchOnDescriptor(s.t, s.described(kind, hasOwnScan), func(t *gobin.Type) {
		if levels := s.known(t).LendsToInterfaces; levels > 0 {
			s.a.Set(s.lent, vm.Imm(levels))
		}
		s.each(func(at vm.Reg) { s.Scan(t, at, 0) })
		s.a.Jump(s.resume)
	})
}

func (s *dynamicScanner) pointers() {
	elem := s.word(s.Runtime.PtrElem)
	isFree := func(known *goruntime.Known) bool { return known.Free }
	s.switchOnDescriptor(elem, s.described(reflect.Struct, isFree), func(t *gobin.Type) {
		if !s.redact.Type(t.Path) {
			s.each(func(at vm.Reg) { s.a.Follow(vm.FollowPointer, at, 0, 0, vm.RegZero, s.value(t)) })
		}
		s.a.Jump(s.resume)
	})
	follow := func(how vm.Follow) {
		s.each(func(at vm.Reg) { s.a.Follow(how, at, 0, 0, elem, s.dynamicValues()) })
	}
	// An opaque protobuf message has its lists and strings behind pointers, which take no depth.
	s.a.If(vm.OpNe, s.lent, vm.RegZero, func() {
		kind := s.a.Calc(vm.OpAnd, s.a.Peeked(elem.Plus(s.Runtime.Kind), 1, s.resume), vm.Imm(s.Runtime.KindMask))
		for _, free := range []reflect.Kind{reflect.Slice, reflect.String} {
			s.a.If(vm.OpEq, kind, vm.Imm(free), func() {
				follow(vm.FollowPointer)
				s.a.Jump(s.resume)
			})
		}
	})
	follow(vm.FollowPointer | vm.FollowDeeper)
}

func (s *dynamicScanner) interfaces() {
	a := s.a
	scanWith := func(routine vm.Label) { s.each(func(at vm.Reg) { s.scanInterface(routine, at, 0) }) }
	a.If(vm.OpEq, s.word(s.Runtime.InterfaceMethods+goruntime.LenAt), vm.RegZero, func() {
		scanWith(s.emptyRoutine())
		a.Jump(s.resume)
	})
	if t := s.Runtime.Known.Named("error"); t != nil {
		a.If(vm.OpEq, s.t, vm.RegBias.Plus(int64(t.Runtime)), func() {
			scanWith(s.errorRoutine())
			a.Jump(s.resume)
		})
	}
	a.Do(vm.OpAdd, vm.RegDepth, vm.RegDepth, s.lent)
	scanWith(s.itabRoutine())
	a.Do(vm.OpSub, vm.RegDepth, vm.RegDepth, s.lent)
}
