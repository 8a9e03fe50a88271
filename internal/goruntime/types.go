package goruntime

import (
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// Opaque reports whether t is the shape that all pointer type arguments share,
// which says nothing of what they point to.
func Opaque(t *gobin.Type) bool { return strings.HasPrefix(t.Path, "go.shape.*") }

// IsBytes reports whether t is a slice or an array of bytes, which is shown as
// text and limited like a string.
func IsBytes(t *gobin.Type) bool {
	return (t.Kind == reflect.Slice || t.Kind == reflect.Array) && t.Elem().Path == "uint8"
}

// Member returns the offset and the type of the field at a path through nested
// structs, or a nil type.
func Member(t *gobin.Type, path ...string) (offset int64, _ *gobin.Type) {
	for _, name := range path {
		if t == nil {
			break
		}
		fields := t.Fields()
		t = nil
		for _, f := range fields {
			if f.Name == name {
				offset, t = offset+f.Offset, f.Type
			}
		}
	}
	return offset, t
}
