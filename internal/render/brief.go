package render

import (
	"path"
	"reflect"
	"slices"

	"github.com/borescope/borescope/probes"
)

// The bytes that a brief line may take. Whoever asked for a watch wants more of it.
const (
	lineBytes  = 512
	watchBytes = 4 * lineBytes
)

// Brief returns a snapshot in which each variable has only its name, its type, and
// one line of Go-like text as its display. Of the stack it keeps the nearest
// callers, and those that have variables. The original is not changed.
func Brief(snap *probes.Snapshot) *probes.Snapshot {
	brief := *snap
	brief.Watches = nil
	abridge(reflect.ValueOf(&brief).Elem())
	brief.Watches = slices.Clone(snap.Watches)
	for i := range brief.Watches {
		brief.Watches[i] = briefValue(&snap.Watches[i], watchBytes)
	}

	kept := len(brief.Stack)
	for kept > 1+nearestCallers && isBare(brief.Stack[kept-1]) {
		kept--
	}
	brief.Stack, brief.StackTruncated = brief.Stack[:kept], brief.StackTruncated || kept < len(brief.Stack)
	for i := range brief.Stack {
		brief.Stack[i].File = path.Base(brief.Stack[i].File)
	}
	return &brief
}

// isBare reports whether a frame says only where it is.
func isBare(f probes.Frame) bool {
	return reflect.DeepEqual(f, probes.Frame{Function: f.Function, File: f.File, Line: f.Line, Inlined: f.Inlined})
}

// abridge makes every probes.Value in a part of a snapshot brief, wherever a snapshot has them.
// It copies each slice and pointer on the way, since the original shares them.
func abridge(part reflect.Value) {
	if !part.CanSet() {
		return
	}
	if v, isValue := part.Addr().Interface().(*probes.Value); isValue {
		*v = briefValue(v, lineBytes)
		return
	}
	switch kind := part.Kind(); {
	case kind == reflect.Struct:
		for i := range part.NumField() {
			abridge(part.Field(i))
		}
	case kind == reflect.Pointer && !part.IsNil():
		copied := reflect.New(part.Type().Elem())
		copied.Elem().Set(part.Elem())
		part.Set(copied)
		abridge(part.Elem())
	case kind == reflect.Slice && !part.IsNil():
		part.Set(reflect.AppendSlice(reflect.MakeSlice(part.Type(), 0, part.Len()), part))
		for i := range part.Len() {
			abridge(part.Index(i))
		}
	}
}

// briefValue keeps the reason for a value that is missing whole. Within a line, the code stands for it.
func briefValue(v *probes.Value, room int) probes.Value {
	brief := probes.Value{Name: v.Name, Type: v.Type, Display: line(v, room)}
	if isMissing(v) {
		brief.Unavailable = v.Unavailable
	}
	return brief
}
