package main

// The test type-checks its expressions against this file, so it imports nothing.

type Kind int16

const (
	KindOne   Kind = 1
	KindMinus Kind = -1
	Three          = 3
)

type Inner struct {
	N   int32
	Tag string
	F   float32
}

type Extra struct {
	E    uint16
	N    int8 // as deep as Inner's, so neither is promoted
	Deep []int
}

type Failure struct{ Code int }

func (*Failure) Error() string { return "failure" }

type Errno uintptr

func (Errno) Error() string { return "errno" }

type Node struct {
	I8  int8
	I64 int64
	U8  uint8
	I16 int16
	U32 uint32
	I32 int32
	U16 uint16
	U64 uint64
	I   int
	U   uint
	B   bool
	F32 float32
	F64 float64
	S   string
	K   Kind
	Inner
	*Extra
	Next   *Node
	Ints   []int32
	Strs   []string
	Bytes  []byte
	Arr    [3]uint8
	Pairs  []Inner
	ByName map[string]int
	ByID   map[int64]*Inner
	ByByte map[uint8]string
	ByReal map[float64]Inner
	ByAny  map[any]int16
	Any    any
	Err    error
	Ch     chan int
}

// Arguments are those of subject: the first in registers, the rest on the stack.
type Arguments struct {
	i8  int8
	u16 uint16
	i32 int32
	u8  uint8
	s   string
	p   *Node
	x   any
	f64 float64
	f32 float32
	i64 int64
	u64 uint64
	b   bool
	t   string
	v   Node
	q   *Node
}

// Results are those of subject.
type Results struct {
	n    int32
	text string
	node *Node
	ok   bool
	u    uint8
	err  error
}

var global Node
