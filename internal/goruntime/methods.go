package goruntime

import (
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// An itab has the descriptors of the interface and of the type, a hash, and then the code of each method.
const (
	ItabTypeAt    = 8
	ItabMethodsAt = 24
)

// TextMethod returns the code of a method such as Error or String, or 0 unless t has
// one with that name that takes nothing and returns a string.
func TextMethod(t *gobin.Type, name string) uint64 {
	m, _ := t.Method(name)
	if len(m.Params) != 0 || len(m.Results) != 1 || m.Results[0].Path != "string" {
		return 0
	}
	return m.Entry
}

// Pointee returns the type of what the data word of an interface that holds a t points to, or nil.
func Pointee(t *gobin.Type) *gobin.Type {
	switch {
	case t.Kind == reflect.Pointer:
		return t.Elem()
	case t.Direct:
		return nil
	}
	return t
}

// FormatsAsError reports whether t has a Format method that prints what Error returns, for a bare %v or %s.
func FormatsAsError(t *gobin.Type) bool { return strings.HasPrefix(t.Path, "*github.com/pkg/errors.") }
