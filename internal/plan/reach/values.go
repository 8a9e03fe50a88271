package reach

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// A call of a func value may reach any function. Its likely ones are those of the caller's own
// package whose type is that of one of its variables. They are too many to follow.

// maxSiblings bounds the functions of a package whose types are read.
const maxSiblings = 4000

func (f *finder) likelyValues(fn *Function) (list []*gobin.Func) {
	for _, t := range f.typesNear(fn) {
		if t.Kind == reflect.Func {
			list = append(list, f.siblingsOf(fn.Func.Package())[t.Name]...)
		}
	}
	// Literals first, which are made for nothing else, and then the caller's own file.
	rank := func(other *gobin.Func) (rank int) {
		if gobin.IsClosure(other.Name) {
			rank += 2
		}
		if other.File == fn.Func.File {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(list, func(a, b *gobin.Func) int { return rank(b) - rank(a) })
	return list[:min(len(list), maxCandidates)]
}

// siblingsOf returns a package's functions, other than methods, by the name of their type.
func (f *finder) siblingsOf(pkg string) map[string][]*gobin.Func {
	if byType, known := f.siblings[pkg]; known {
		return byType
	}
	byType, all := map[string][]*gobin.Func{}, f.bin.FuncsOfPackage(pkg)
	for _, fn := range all[:min(len(all), maxSiblings)] {
		if fn.Wrapper || fn.Unsafe() != "" {
			continue
		}
		if sig, err := f.bin.Signature(fn); err == nil && !sig.Receiver && !sig.Dict {
			byType[typeName(sig)] = append(byType[typeName(sig)], fn)
		}
	}
	f.siblings[pkg] = byType
	return byType
}

func typeName(sig *gobin.Signature) string {
	list := func(params []gobin.Param) string {
		var names []string
		for _, p := range params {
			names = append(names, p.Type.Name)
		}
		return strings.Join(names, ", ")
	}
	name := "func(" + list(sig.Params) + ")"
	switch len(sig.Results) {
	case 0:
		return name
	case 1:
		return name + " " + list(sig.Results)
	}
	return name + " (" + list(sig.Results) + ")"
}

// callsValue reports whether an indirect call may be of a func value, whose first word is the code.
func (f *finder) callsValue(fn *Function, call int) bool {
	return slices.Contains(f.offsetsBefore(fn, call), 0)
}
