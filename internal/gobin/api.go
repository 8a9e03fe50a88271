// Package gobin reads a Go executable: its functions, lines, instructions,
// variables and types. Addresses are link-time virtual addresses.
package gobin

import (
	"errors"
	"iter"
	"os"
	"reflect"
)

var (
	ErrNotGo       = errors.New("not a Go executable")
	ErrUnsupported = errors.New("unsupported build")
	ErrNoDebugInfo = errors.New("the build has no debug info")
	errPending     = errors.New("gobin: this reader has not landed yet")
)

type Options struct {
	CacheDir   string
	CacheBytes int64
	DebugFile  string
}

type Binary struct {
	Hash, Arch, GoVersion string
	GoMinor               int
	Untested              bool
}

type Func struct {
	Name       string
	Entry, End uint64
	File       string
	Line       int
	ArgsSize   int
	Wrapper    bool
}

type Frame struct {
	Function, File   string
	Line             int
	Inlined, Wrapper bool
}

type Flow uint8

const (
	Next Flow = iota
	Jump
	Branch
	Call
	Return
	Indirect
	Trap
)

type Inst struct {
	PC                uint64
	Len               int
	Flow              Flow
	Target            uint64
	Emulated, Refused bool
	Bytes             []byte
}

type Signature struct {
	Params, Results []Param
	Receiver, Dict  bool
}

type Param struct {
	Name      string
	Type      *Type
	DictIndex int
}

type LineSite struct {
	PC       uint64
	Func     *Func
	Function string
}

type Variable struct {
	Name                            string
	Type                            *Type
	Param, Result, Hidden, Indirect bool
	DictIndex, DeclLine             int
	Pieces                          []Piece
}

type PieceKind uint8

const (
	Missing PieceKind = iota
	InRegister
	InFloatRegister
	InFrame
)

type Piece struct {
	Size   int64
	Kind   PieceKind
	Reg    int
	Offset int64
}

type Type struct {
	Name, Path string
	Kind       reflect.Kind
	Size       int64
	Runtime    uint64
}

type Field struct {
	Name     string
	Type     *Type
	Offset   int64
	Embedded bool
}

type MapLayout struct {
	Swiss                                                                     bool
	GroupSize, KeysOffset, KeyStride, ElemsOffset, ElemStride, OverflowOffset int64
	IndirectKey, IndirectElem                                                 bool
}

type Const struct {
	Name  string
	Value int64
	Type  *Type
}

// RuntimeLayout holds the offsets, in bytes, at which a build's runtime keeps
// what a capture reads.
type RuntimeLayout struct {
	// In abi.Type, which starts every descriptor and is HeaderSize long.
	Size, PtrBytes, TFlag, Kind, HeaderSize int64
	KindMask                                uint8
	// An interface holds the value itself if the descriptor's byte at
	// DirectByte has DirectMask set.
	DirectByte int64
	DirectMask uint8

	// From the start of a descriptor. StructFields is a slice of records.
	PtrElem, SliceElem, ArrayElem, ArrayLen, ChanElem, StructFields int64
	// In a field's record. Go 1.18 keeps the offset shifted left by FieldOffsetShift.
	FieldSize, FieldName, FieldType, FieldOffset, FieldOffsetShift int64
	// An interface descriptor's slice of methods.
	InterfaceMethods int64
	// MapGroup is the type of a group, or of a bucket.
	MapKey, MapElem, MapGroup int64
	SwissMaps                 bool

	ItabType int64

	// In runtime.g. GoID and GPanic are 0 if they cannot be known.
	GStackLo, GStackHi, GPanic, GoID int64

	// Descriptors that the linker made lie in [Types, TypesEnd).
	Types, TypesEnd uint64
}

func Open(f *os.File, o Options) (*Binary, error)                     { return nil, errPending }
func (b *Binary) Close() error                                        { return nil }
func (b *Binary) Release()                                            {}
func (b *Binary) HasDWARF() bool                                      { return false }
func (b *Binary) Read(addr uint64, n int) ([]byte, error)             { return nil, errPending }
func (b *Binary) FileOffset(addr uint64) (uint64, error)              { return 0, errPending }
func (b *Binary) Funcs() iter.Seq[*Func]                              { return nil }
func (b *Binary) FuncAt(pc uint64) *Func                              { return nil }
func (b *Binary) FuncsNamed(name string) []*Func                      { return nil }
func (b *Binary) Frames(pc uint64) []Frame                            { return nil }
func (b *Binary) Decode(f *Func) ([]Inst, error)                      { return nil, errPending }
func (b *Binary) Signature(f *Func) (*Signature, error)               { return nil, errPending }
func (b *Binary) LineSites(file string, line int) ([]LineSite, error) { return nil, errPending }
func (b *Binary) Lines(file string) ([]int, error)                    { return nil, errPending }
func (b *Binary) EntrySite(f *Func) (uint64, error)                   { return 0, errPending }
func (b *Binary) InlineSites(name string) ([]LineSite, error)         { return nil, errPending }
func (b *Binary) Variables(pc uint64) ([]Variable, error)             { return nil, errPending }
func (b *Binary) Captured(f *Func) ([]Field, error)                   { return nil, errPending }
func (b *Binary) LookupType(name string) (*Type, error)               { return nil, errPending }
func (b *Binary) TypeAt(addr uint64) (*Type, error)                   { return nil, errPending }
func (b *Binary) RuntimeLayout() RuntimeLayout                        { return RuntimeLayout{} }
func (b *Binary) Global(pkg, name string) (uint64, *Type, bool)       { return 0, nil, false }
func (b *Binary) Const(pkg, name string) (Const, bool)                { return Const{}, false }
func (b *Binary) Constants(t *Type) []Const                           { return nil }
func (b *Binary) Packages(name string) []string                       { return nil }
func (b *Binary) Members(pkg string) []string                         { return nil }
func (f *Func) Package() string                                       { return "" }
func (f *Func) SPDelta(pc uint64) int                                 { return 0 }
func (f *Func) Unsafe() string                                        { return "" }
func (t *Type) Elem() *Type                                           { return nil }
func (t *Type) Key() *Type                                            { return nil }
func (t *Type) Len() int64                                            { return 0 }
func (t *Type) Fields() []Field                                       { return nil }
func (t *Type) Align() int64                                          { return 0 }
func (t *Type) EmptyInterface() bool                                  { return false }
func (t *Type) Map() MapLayout                                        { return MapLayout{} }
