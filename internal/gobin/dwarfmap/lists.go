package dwarfmap

import (
	"iter"

	"github.com/borescope/borescope/internal/gobin/image"
)

// Span is a range of addresses. In a location list it has an expression.
type Span struct {
	Low, High  uint64
	Expression []byte
}

// Contains reports whether pc is in the span.
func (s Span) Contains(pc uint64) bool { return s.Low <= pc && pc < s.High }

// maxSpans bounds a list, which any number of entries may share.
const maxSpans = 1 << 16

// Ranges yields the code that a function, block or inlined call covers.
func (d *Data) Ranges(e *Entry) iter.Seq[Span] {
	if !e.hasRanges {
		return func(yield func(Span) bool) { yield(Span{Low: e.Low, High: e.High}) }
	}
	return d.list(e.unit, e.ranges, false)
}

// Covers reports whether pc is in the entry's ranges.
func (d *Data) Covers(e *Entry, pc uint64) bool {
	for s := range d.Ranges(e) {
		if s.Contains(pc) {
			return true
		}
	}
	return false
}

// Fixed returns the expression of a variable that has one place for all its
// life, or nothing.
func (e *Entry) Fixed() []byte { return e.expression }

// Locations yields a variable's location list, if it has one.
func (d *Data) Locations(e *Entry) iter.Seq[Span] {
	if !e.hasLocations {
		return func(func(Span) bool) {}
	}
	return d.list(e.unit, e.locations, true)
}

func (d *Data) list(u *unit, off uint64, located bool) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		section, step := secRanges, d.step4
		if located {
			section = secLoc
		}
		if u.version >= 5 {
			section, step = section+1, d.step5
		}
		l := list{Cursor: d.sections[section][off:], unit: u, base: u.base, located: located}
		for range maxSpans {
			if s, more := step(&l); !more || s.Low < s.High && !yield(s) {
				return
			}
		}
		image.Failf("its debug info has a list of over %d ranges", maxSpans)
	}
}

type list struct {
	Cursor
	unit    *unit
	base    uint64
	located bool
}

func (d *Data) step4(l *list) (s Span, more bool) {
	low, high := l.Uint(8), l.Uint(8)
	switch {
	case low == 0 && high == 0:
		return s, false
	case low == ^uint64(0):
		l.base = high
		return s, true
	case l.located:
		s.Expression = l.Bytes(l.Uint(2))
	}
	s.Low, s.High = l.base+low, l.base+high
	return s, true
}

// The kinds of entry in a range list of DWARF 5.
const (
	endOfList = iota
	baseAddressx
	startxEndx
	startxLength
	offsetPair
	baseAddress
	startEnd
	startLength
)

func (d *Data) step5(l *list) (s Span, more bool) {
	kind := l.Byte()
	if l.located && kind > baseAddress {
		kind-- // location lists have one more kind in between, which Go never writes
	}
	switch kind {
	case endOfList:
		return s, false
	case baseAddressx:
		l.base = d.address(l.unit, l.Unsigned())
		return s, true
	case baseAddress:
		l.base = l.Uint(8)
		return s, true
	case startxEndx:
		s.Low, s.High = d.address(l.unit, l.Unsigned()), d.address(l.unit, l.Unsigned())
	case startxLength:
		s.Low = d.address(l.unit, l.Unsigned())
		s.High = s.Low + l.Unsigned()
	case offsetPair:
		s.Low, s.High = l.base+l.Unsigned(), l.base+l.Unsigned()
	case startEnd:
		s.Low, s.High = l.Uint(8), l.Uint(8)
	case startLength:
		s.Low = l.Uint(8)
		s.High = s.Low + l.Unsigned()
	default:
		image.Failf("its debug info has a list entry of the unknown kind %d", kind)
	}
	if l.located {
		s.Expression = l.Bytes(l.Unsigned())
	}
	return s, true
}
