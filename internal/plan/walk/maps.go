package walk

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// MapShape is a gobin.MapLayout whose numbers may be in registers.
type MapShape struct {
	GroupSize, Keys, KeyStride, Elems, ElemStride, Overflow vm.Operand
}

// ShapeOf returns the shape of a map whose type is known.
func ShapeOf(l gobin.MapLayout) MapShape {
	return MapShape{
		vm.Imm(l.GroupSize), vm.Imm(l.KeysOffset), vm.Imm(l.KeyStride),
		vm.Imm(l.ElemsOffset), vm.Imm(l.ElemStride), vm.Imm(l.OverflowOffset),
	}
}

// MapPart says what a MapLoop fetches.
type MapPart int

// A part stays in use until the next of its kind is fetched.
const (
	MapHeader MapPart = iota
	MapDirectory
	MapTable
	MapGroup
)

// MaxGroupBytes is the most that a group takes: its control bytes, the largest
// keys and elements that are stored inline, and an overflow pointer.
const MaxGroupBytes = goruntime.MapSlots*(1+2*goruntime.MapMaxInline) + wordBytes

// Buffer returns the place in scratch memory to which a part may be read.
func (p MapPart) Buffer() vm.Imm {
	return [...]vm.Imm{MapHeader: mapHeaderAt, MapDirectory: mapDirectoryAt, MapTable: mapTableAt, MapGroup: mapGroupAt}[p]
}

// MapLoop writes a loop over the entries of a map. BPF cannot compute the
// runtime's hash, so even a look-up is this loop.
type MapLoop struct {
	A       *vm.Asm
	Runtime *goruntime.Layout
	Shape   MapShape

	// Fetch brings memory into scratch memory, and returns where.
	Fetch func(part MapPart, addr vm.Reg, size vm.Operand) vm.Reg
	// Start runs once the header is known.
	Start func(length, writing vm.Reg)
	// Entry is given where a key and its element are in scratch memory.
	Entry func(key, elem vm.Reg)
	Fail  vm.Label
}

// Write writes the loop for the map at addr, which must not be nil. Swiss or
// Old must be known.
func (m *MapLoop) Write(addr vm.Reg) {
	defer m.A.Scope()()
	if m.Runtime.Swiss != nil {
		m.swiss(addr)
	} else {
		m.old(addr)
	}
}

func (m *MapLoop) swiss(addr vm.Reg) {
	a, s := m.A, m.Runtime.Swiss
	header := m.Fetch(MapHeader, addr, vm.Imm(s.Size))
	m.Start(a.Loaded(header.Plus(s.Used), 8), a.Loaded(header.Plus(s.Writing), 1))

	// A small map is one group and has no directory. It goes round the loop
	// over tables once, entering in the middle.
	group, tables := a.Loaded(header.Plus(s.Directory), 8), a.Loaded(header.Plus(s.DirectoryLen), 8)
	end, entry, last, previous := a.Calc(vm.OpAdd, group, m.Shape.GroupSize), a.New(vm.RegZero), a.New(vm.RegZero), a.New(vm.RegZero)
	groups := a.Label()
	a.JumpIf(vm.OpEq, tables, vm.RegZero, groups)

	a.Do(vm.OpMin, tables, tables, vm.Imm(goruntime.SwissMaxTables))
	a.Do(vm.OpShl, tables, tables, vm.Imm(3))
	a.Set(entry, m.Fetch(MapDirectory, group, tables))
	a.Do(vm.OpAdd, last, entry, tables)
	a.For(entry, last, vm.Imm(8), func(next vm.Label) {
		table := a.Loaded(entry, 8)
		a.JumpIf(vm.OpEq, table, previous, next) // a table fills a run of entries
		a.Set(previous, table)
		at := m.Fetch(MapTable, table, vm.Imm(s.TableSize))
		a.Load(group, at.Plus(s.Groups), 8)
		a.Load(end, at.Plus(s.GroupsMask), 8)
		a.Do(vm.OpMin, end, a.New(end.Plus(1)), vm.Imm(goruntime.SwissMaxGroups))
		a.Do(vm.OpMul, end, end, m.Shape.GroupSize)
		a.Do(vm.OpAdd, end, end, group)

		a.Bind(groups)
		a.For(group, end, m.Shape.GroupSize, func(next vm.Label) {
			const allEmpty = -0x7f7f7f7f7f7f7f80 // SwissEmpty in every byte
			control := a.Peeked(group, 8, m.Fail)
			a.Do(vm.OpAnd, control, control, vm.Imm(allEmpty))
			a.JumpIf(vm.OpEq, control, vm.Imm(allEmpty), next)
			m.slots(m.Fetch(MapGroup, group, m.Shape.GroupSize), vm.OpBelow, goruntime.SwissEmpty)
		})
	})
}

func (m *MapLoop) old(addr vm.Reg) {
	a, o := m.A, m.Runtime.Old
	header := m.Fetch(MapHeader, addr, vm.Imm(o.Size))
	flags := a.Loaded(header.Plus(o.Flags), 1)
	m.Start(a.Loaded(header.Plus(o.Count), 8), a.Calc(vm.OpAnd, flags, vm.Imm(goruntime.OldWriting)))

	// While a map grows, an entry is in the old buckets until it is evacuated,
	// which marks its old slot. So the two arrays hold each entry once.
	size := a.New(m.Shape.GroupSize)
	a.Do(vm.OpShl, size, size, a.Loaded(header.Plus(o.LogBuckets), 1))
	first, older := a.Loaded(header.Plus(o.Buckets), 8), a.Loaded(header.Plus(o.OldBuckets), 8)
	array := a.Here()
	a.For(first, a.Calc(vm.OpAdd, first, size), m.Shape.GroupSize, func(next vm.Label) {
		bucket := a.New(first)
		chain := a.Here()
		a.JumpIf(vm.OpEq, a.Peeked(bucket, 8, m.Fail), vm.RegZero, next) // empty from here on
		at := m.Fetch(MapGroup, bucket, m.Shape.GroupSize)
		m.slots(at, vm.OpNotBelow, goruntime.OldMinHash)
		a.Load(bucket, a.Calc(vm.OpAdd, at, m.Shape.Overflow), 8)
		a.JumpIf(vm.OpNe, bucket, vm.RegZero, chain)
	})
	a.If(vm.OpNe, older, vm.RegZero, func() {
		a.If(vm.OpEq, a.Calc(vm.OpAnd, flags, vm.Imm(goruntime.OldSameSizeGrow)), vm.RegZero, func() {
			a.Do(vm.OpShr, size, size, vm.Imm(1))
		})
		a.Set(first, older)
		a.Set(older, vm.RegZero)
		a.Jump(array)
	})
}

// slots visits the slots of a group whose control bytes compare so with bound.
func (m *MapLoop) slots(at vm.Reg, full vm.Op, bound vm.Imm) {
	a := m.A
	defer a.Scope()()
	control, key, elem := a.New(at), a.Calc(vm.OpAdd, at, m.Shape.Keys), a.Calc(vm.OpAdd, at, m.Shape.Elems)
	a.For(control, at.Plus(goruntime.MapSlots), vm.Imm(1), func(vm.Label) {
		a.If(full, a.Loaded(control, 1), bound, func() { m.Entry(key, elem) })
		a.Do(vm.OpAdd, key, key, m.Shape.KeyStride)
		a.Do(vm.OpAdd, elem, elem, m.Shape.ElemStride)
	})
}
