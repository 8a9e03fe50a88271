package dwarfmap

import (
	"debug/dwarf"
	"iter"

	"github.com/borescope/borescope/internal/gobin/image"
)

// Offset identifies an entry. No entry is at 0.
type Offset uint32

// Go's own attributes.
const (
	attrKind          dwarf.Attr = 0x2900
	attrKey           dwarf.Attr = 0x2901
	attrElem          dwarf.Attr = 0x2902
	attrEmbedded      dwarf.Attr = 0x2903
	attrRuntimeType   dwarf.Attr = 0x2904
	attrPackageName   dwarf.Attr = 0x2905
	attrDictIndex     dwarf.Attr = 0x2906
	attrClosureOffset dwarf.Attr = 0x2907
)

// Entry is a debugging information entry, with the attributes that Go's
// compiler writes. Its slices are of the mapping.
type Entry struct {
	Offset Offset
	Tag    dwarf.Tag // 0 ends a list of children

	Name, PackageName, Producer []byte
	Type, Origin, Key, Elem     Offset
	Size, Count, Value          int64
	MemberOffset, ClosureOffset int64
	RuntimeType                 uint64
	Low, High                   uint64
	DeclLine, DictIndex         int // DictIndex is -1 if absent
	Kind                        uint8
	Result, Embedded            bool

	expression             []byte
	locations, ranges      uint64
	hasLocations           bool
	hasRanges, hasChildren bool
	addrBase               uint64
	language               uint64
	next                   Offset
	unit                   *unit
}

type abbrev struct {
	tag      dwarf.Tag
	children bool
	attrs    []attrSpec
}

type attrSpec struct {
	attr     dwarf.Attr
	form     uint64
	implicit int64
}

// Go's abbreviations number under a hundred, with under ten attributes each.
const (
	maxAbbrevs = 4096
	maxAttrs   = 64
)

func readAbbrevs(c Cursor) []abbrev {
	var table []abbrev
	for n := 0; ; n++ {
		code := c.Unsigned()
		if code == 0 {
			return table
		}
		a := abbrev{tag: dwarf.Tag(c.Unsigned()), children: c.Byte() != 0}
		for {
			spec := attrSpec{attr: dwarf.Attr(c.Unsigned()), form: c.Unsigned()}
			if spec.form == formImplicitConst {
				spec.implicit = c.Signed()
			}
			if max(code, uint64(n)) >= maxAbbrevs || len(a.attrs) > maxAttrs {
				image.Failf("its debug info has oversized abbreviations")
			}
			if spec.attr == 0 {
				break
			}
			a.attrs = append(a.attrs, spec)
		}
		table = append(table, make([]abbrev, max(0, int(code)+1-len(table)))...)
		table[code] = a
	}
}

// Entry reads the entry at off.
func (d *Data) Entry(off Offset) *Entry {
	e := new(Entry)
	d.read(d.unitAt(off), off, e)
	return e
}

func (d *Data) read(u *unit, off Offset, e *Entry) {
	c := Cursor(d.sections[secInfo][off:u.end])
	*e = Entry{Offset: off, DictIndex: -1, unit: u}
	if code := c.Unsigned(); code != 0 {
		a := &u.abbrevs[code]
		e.Tag, e.hasChildren = a.tag, a.children
		for _, spec := range a.attrs {
			number, block := d.value(u, &c, spec)
			e.set(spec, number, block)
		}
	}
	e.next = u.end - Offset(len(c))
}

func (e *Entry) set(spec attrSpec, n uint64, block []byte) {
	switch spec.attr {
	case dwarf.AttrName:
		e.Name = block
	case dwarf.AttrType:
		e.Type = Offset(n)
	case dwarf.AttrAbstractOrigin:
		e.Origin = Offset(n)
	case dwarf.AttrLocation:
		e.expression, e.locations, e.hasLocations = block, n, block == nil
	case dwarf.AttrDeclLine:
		e.DeclLine = int(n)
	case dwarf.AttrVarParam:
		e.Result = n != 0
	case dwarf.AttrLowpc:
		e.Low = n
	case dwarf.AttrHighpc:
		if e.High = n; spec.form != formAddr {
			e.High += e.Low
		}
	case dwarf.AttrRanges:
		e.ranges, e.hasRanges = n, true
	case dwarf.AttrByteSize:
		e.Size = int64(n)
	case dwarf.AttrCount:
		e.Count = int64(n)
	case dwarf.AttrConstValue:
		e.Value = int64(n)
	case dwarf.AttrDataMemberLoc:
		e.MemberOffset = int64(n)
	case dwarf.AttrAddrBase:
		e.addrBase = n
	case dwarf.AttrLanguage:
		e.language = n
	case dwarf.AttrProducer:
		e.Producer = block
	case attrKind:
		e.Kind = uint8(n)
	case attrKey:
		e.Key = Offset(n)
	case attrElem:
		e.Elem = Offset(n)
	case attrEmbedded:
		e.Embedded = n != 0
	case attrRuntimeType:
		e.RuntimeType = n
	case attrPackageName:
		e.PackageName = block
	case attrDictIndex:
		e.DictIndex = int(uint16(n))
	case attrClosureOffset:
		e.ClosureOffset = int64(n)
	default:
	}
}

// Children yields the entries directly below parent. Each is valid until the next.
func (d *Data) Children(parent *Entry) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		if !parent.hasChildren {
			return
		}
		var e Entry
		for off, depth := parent.next, 0; depth >= 0 && off < parent.unit.end; off = e.next {
			d.read(parent.unit, off, &e)
			switch {
			case e.Tag == 0:
				depth--
			case depth == 0 && !yield(&e):
				return
			case e.hasChildren:
				depth++
			}
		}
	}
}
