package goruntime

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

var syncTypes = []*Known{
	{Name: "sync.Mutex", Display: displayMutex, Contents: nothing},
	{Name: "sync.RWMutex", Display: displayRWMutex, Contents: nothing},

	{Name: "sync/atomic.Int32", Getters: load, Display: displaySigned},
	{Name: "sync/atomic.Int64", Getters: load, Display: displaySigned},
	{Name: "sync/atomic.Uint32", Getters: load, Display: displayUnsigned},
	{Name: "sync/atomic.Uint64", Getters: load, Display: displayUnsigned},
	{Name: "sync/atomic.Uintptr", Getters: load, Display: displayUnsigned},
	{Name: "sync/atomic.Value", Getters: load, Transparent: true},
	{Matches: isAtomicPointer, Fields: atomicPointerFields, Getters: load, Transparent: true},
	{
		Name:    "sync/atomic.Bool",
		Getters: map[string]Getter{"Load": {Field: "v", NonZero: true}},
		Display: func(c Cursor) string { return strconv.FormatBool(c.Field("v").Int() != 0) },
	},
}

var load = map[string]Getter{"Load": {Field: "v"}}

func displaySigned(c Cursor) string   { return strconv.FormatInt(c.Field("v").Int(), 10) }
func displayUnsigned(c Cursor) string { return strconv.FormatUint(uint64(c.Field("v").Int()), 10) }

func isAtomicPointer(t *gobin.Type) bool { return strings.HasPrefix(t.Path, "sync/atomic.Pointer[") }

// atomicPointerFields gives v its type. An atomic.Pointer[T] keeps v untyped,
// and starts with a field of type [0]*T.
func atomicPointerFields(t *gobin.Type) []gobin.Field {
	fields := slices.Clone(t.Fields())
	for i, f := range fields {
		if f.Name == "v" && fields[0].Type.Kind == reflect.Array {
			fields[i].Type = fields[0].Type.Elem()
		}
	}
	return fields
}

// The bits of a mutex's state.
const (
	mutexLocked      = 1
	mutexWaiterShift = 3
)

func displayMutex(c Cursor) string {
	if c.Has("mu") { // from Go 1.24
		c = c.Field("mu")
	}
	state := c.Field("state").Int()
	text := "unlocked"
	if state&mutexLocked != 0 {
		text = "locked"
	}
	if waiting := state >> mutexWaiterShift; waiting > 0 {
		text += fmt.Sprintf(", %d waiting", waiting)
	}
	return text
}

func displayRWMutex(c Cursor) string {
	count := c.Field("readerCount")
	if count.Has("v") { // an atomic.Int32, from Go 1.20
		count = count.Field("v")
	}
	switch readers := count.Int(); {
	case readers < 0:
		return "locked or awaited by a writer"
	case readers > 0:
		return fmt.Sprintf("read-locked by %d", readers)
	}
	return "unlocked"
}
