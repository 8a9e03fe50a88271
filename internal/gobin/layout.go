package gobin

import "reflect"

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
	// DescriptorSizes are by kind. A type's methods are described next.
	DescriptorSizes [kindMask + 1]int64

	// In runtime.g. GoID and GPanic are 0 if they cannot be known.
	GStackLo, GStackHi, GPanic, GoID int64

	// Descriptors that the linker made lie in [Types, TypesEnd).
	Types, TypesEnd uint64
}

// RuntimeLayout returns the build's layout. It needs no DWARF.
func (b *Binary) RuntimeLayout() RuntimeLayout {
	l := RuntimeLayout{
		Size: descSize, PtrBytes: descPtrBytes, TFlag: descFlags, Kind: descKind, HeaderSize: descHeader, KindMask: kindMask,
		DirectByte: descFlags, DirectMask: flagDirect,
		PtrElem: descElem, SliceElem: descElem, ArrayElem: descElem, ArrayLen: descArrayLen, ChanElem: descElem,
		StructFields: descMembers, InterfaceMethods: descMembers,
		FieldSize: fieldSize, FieldName: fieldName, FieldType: fieldType, FieldOffset: fieldOffset,
		MapKey: descElem, MapElem: descMapElem, MapGroup: descMapGroup, SwissMaps: b.swissMaps(),
		ItabType: 8, GStackLo: 0, GStackHi: 8, // the compiler and runtime/cgo know these too
		Types: b.table.Types, TypesEnd: b.table.TypesEnd,
	}
	for kind := range l.DescriptorSizes {
		l.DescriptorSizes[kind] = int64(b.baseSize(reflect.Kind(kind)))
	}
	if b.GoMinor < 26 {
		l.DirectByte = descKind
	}
	if b.GoMinor < 19 {
		l.FieldOffsetShift = 1
	}
	if g, err := b.LookupType("runtime.g"); err == nil {
		if f := g.parts().field("goid"); f != nil {
			l.GoID = f.Offset
		}
		if f := g.parts().field("_panic"); f != nil {
			l.GPanic = f.Offset
		}
	}
	return l
}
