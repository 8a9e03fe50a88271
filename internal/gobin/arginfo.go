package gobin

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin/image"
)

// ArgInfo is what tracebacks print arguments by: for each word, its offset in
// the argument area and its size. These are its other bytes, and its limits.
const (
	argEnd       = 0xff
	argOpen      = 0xfe
	argClose     = 0xfd
	argMore      = 0xfc
	argFarAway   = 0xfb
	argSpecial   = 0xf0
	argMaxWords  = 10
	argMaxDepth  = 5
	argMaxLength = (argMaxDepth*3+2)*argMaxWords + 1
)

// argInfo returns a function's ArgInfo, without its last byte.
func argInfo(data []byte) []byte {
	for i := 0; i < argMaxLength; i++ {
		if data[i] == argEnd {
			return data[:i]
		} else if data[i] < argSpecial {
			i++
		}
	}
	image.Failf("a function's argument layout has no end")
	return nil
}

// argEncoder writes the ArgInfo that the compiler would for some parameters.
type argEncoder struct {
	bytes.Buffer
	words int
}

func encodeArgs(params []Param) []byte {
	var e argEncoder
	for _, p := range params {
		if !e.value(p.Type, p.Home, 0) {
			break
		}
	}
	return e.Bytes()
}

func (e *argEncoder) word(offset, size int64) bool {
	switch e.words++; {
	case e.words > argMaxWords:
		e.WriteByte(argMore)
		return false
	case offset >= argSpecial:
		e.WriteByte(argFarAway)
	default:
		e.Write([]byte{byte(offset), byte(size)})
	}
	return true
}

// value reports whether there was room for any of it.
func (e *argEncoder) value(t *Type, offset int64, depth int) bool {
	composite := t.Size > 8 || t.Kind == reflect.Struct || t.Kind == reflect.Array || t.Kind == reflect.Complex64
	if !composite || e.words >= argMaxWords {
		return e.word(offset, t.Size)
	}
	e.WriteByte(argOpen)
	defer e.WriteByte(argClose)
	if depth++; depth >= argMaxDepth {
		e.words++
		e.WriteByte(argMore)
		return true
	}
	switch p := t.load(); {
	case t.Kind == reflect.Array && p.length == 0, t.Kind == reflect.Struct && len(p.fields) == 0:
		e.words++
	case t.Kind == reflect.Array:
		for i := int64(0); i < p.length && e.value(p.elem, offset+i*p.elem.Size, depth); {
			i++
		}
	case t.Kind == reflect.Struct:
		_ = slices.IndexFunc(p.fields, func(f Field) bool { return !e.value(f.Type, offset+f.Offset, depth) })
	default:
		list, _ := leaves(t)
		_ = slices.IndexFunc(list, func(l Leaf) bool { return !e.word(offset+l.Offset, l.Size) })
	}
	return true
}

// argShape is an argument, or a part of one, as ArgInfo shows it.
type argShape struct {
	offset, size int64 // of a word
	composite    bool
	parts        []argShape
	cut          bool // some of it is not shown
}

// parseArgs reads shapes up to the end of a composite, or of data.
func parseArgs(data *[]byte) (shape argShape) {
	shape.composite = true
	for len(*data) > 0 {
		op := (*data)[0]
		switch *data = (*data)[1:]; op {
		case argClose:
			return shape
		case argOpen:
			part := parseArgs(data)
			shape.parts, shape.cut = append(shape.parts, part), shape.cut || part.cut
		case argMore:
			shape.cut = true
		case argFarAway:
			shape.parts, shape.cut = append(shape.parts, argShape{cut: true}), true
		default:
			shape.parts, *data = append(shape.parts, argShape{offset: int64(op), size: int64((*data)[0])}), (*data)[1:]
		}
	}
	return shape
}

// words returns the words that are shown, with their offsets in the argument area.
func (s argShape) words() (list []Leaf) {
	if !s.composite && !s.cut {
		return []Leaf{{Offset: s.offset, Size: s.size}}
	}
	for _, part := range s.parts {
		list = append(list, part.words()...)
	}
	return list
}
