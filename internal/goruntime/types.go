package goruntime

import (
	"reflect"
	"slices"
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
		f, _ := FieldNamed(t, name)
		offset, t = offset+f.Offset, f.Type
	}
	return offset, t
}

// FieldNamed looks among a struct's own fields.
func FieldNamed(t *gobin.Type, name string) (_ gobin.Field, found bool) {
	for _, f := range t.Fields() {
		if f.Name == name {
			return f, true
		}
	}
	return gobin.Field{}, false
}

// shortName returns a named type's name without its package's.
func shortName(t *gobin.Type) string {
	if strings.ContainsAny(t.Name[:min(1, len(t.Name))], "*[") || strings.HasPrefix(t.Name, "struct {") {
		return ""
	}
	_, name, _ := strings.Cut(t.Name, ".")
	return name
}

// Selectable returns the fields that a selector reaches from a struct or a
// pointer to one, promoted ones too, each as the path to it. As in Go, the
// shallowest of a name wins, and two at one depth cancel out.
func Selectable(t *gobin.Type) [][]gobin.Field {
	var found [][]gobin.Field
	taken, seen := map[string]bool{}, map[*gobin.Type]bool{}
	for level := [][]gobin.Field{{{Type: t}}}; len(level) > 0; {
		var fields [][]gobin.Field
		count, visited := map[string]int{}, []*gobin.Type{}
		for _, path := range level {
			t := path[len(path)-1].Type
			if t.Kind == reflect.Pointer {
				t = t.Elem()
			}
			if !seen[t] && len(fields) < 1<<12 {
				visited = append(visited, t)
				for _, f := range t.Fields() {
					fields = append(fields, append(slices.Clip(path), f))
					count[f.Name]++
				}
			}
		}
		level = nil
		for _, path := range fields {
			f := path[len(path)-1]
			if count[f.Name] == 1 && !taken[f.Name] && f.Name != "_" {
				found = append(found, path[1:])
			}
			if taken[f.Name] = true; f.Embedded {
				level = append(level, path)
			}
		}
		for _, t := range visited {
			seen[t] = true
		}
	}
	return found
}
