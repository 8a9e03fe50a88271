package reach

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// A call through an interface is
//
//	MOVQ 32(AX), CX    // the second method in the table at AX
//	CALL CX
//
// Its candidates are what the build's tables have at that offset, narrowed by the name
// that the source calls and by the interfaces that the function's variables lead to.
// They are only a guess at what to be ready for: a hit goes by the real address.

const (
	maxCandidates = 16
	maxTypes      = 2000 // that are searched for interfaces
)

func (f *finder) candidates(fn *Function, call int) (list []*gobin.Func) {
	if f.itabs == nil {
		f.itabs = f.bin.Itabs()
	}
	offsets, near := f.offsetsBefore(fn, call), map[uint64]bool{}
	for _, t := range f.typesNear(fn) {
		near[t.Runtime] = t.Kind == reflect.Interface
	}
	names, named := f.Methods(fn.FunctionOf(fn.Node[call]).File, int(fn.Line[call]))
	if named && len(names) == 0 {
		return nil
	}
	rank := map[*gobin.Func]int{}
	for _, itab := range f.itabs {
		if !named && !near[itab.Interface] {
			continue
		}
		for _, offset := range offsets {
			method := itab.Method(offset)
			if method == nil || method.Unsafe() != "" || named && !slices.Contains(names, lastName(method)) {
				continue
			}
			if _, known := rank[method]; !known {
				list = append(list, method)
			}
			rank[method] = max(rank[method], f.rank(method, near[itab.Interface]))
		}
	}
	slices.SortStableFunc(list, func(a, b *gobin.Func) int { return rank[b] - rank[a] })
	return list[:min(len(list), maxCandidates)]
}

func (f *finder) rank(method *gobin.Func, near bool) (rank int) {
	if near {
		rank += 2
	}
	if f.modules.own(method.Package()) {
		rank++
	}
	return rank
}

func lastName(fn *gobin.Func) string { return fn.Name[strings.LastIndexByte(fn.Name, '.')+1:] }

// offsetsBefore returns those of the words that are loaded on the way to a call, since the one before it.
func (f *finder) offsetsBefore(fn *Function, call int) (offsets []int64) {
	const window = 32
	for i := call - 1; i >= max(call-window, 0) && fn.Insts[i].Flow != arch.Call; i-- {
		offsets = append(offsets, f.bin.CPU.WordsLoaded(&fn.Insts[i])...)
	}
	return slices.Compact(slices.Sorted(slices.Values(offsets)))
}

// typesNear returns the interfaces and the func types that are nearest to a function's variables.
func (f *finder) typesNear(fn *Function) (found []*gobin.Type) {
	if fn.near != nil {
		return *fn.near
	}
	defer func() { fn.near = &found }()
	var queue []*gobin.Type
	declarations, _ := f.bin.Declarations(fn.Func) // none without debug info
	for _, d := range declarations {
		queue = append(queue, d.Type)
	}
	seen := map[*gobin.Type]bool{nil: true}
	for ; len(queue) > 0 && len(seen) < maxTypes; queue = queue[1:] {
		t := queue[0]
		if seen[t] {
			continue
		}
		switch seen[t] = true; t.Kind {
		case reflect.Interface, reflect.Func:
			found = append(found, t)
		case reflect.Struct:
			// A library's fields are not for the function to call through, but for those that it exports.
			for _, field := range t.Fields() {
				if f.modules.own(packageOf(t)) || strings.ToLower(field.Name) != field.Name {
					queue = append(queue, field.Type)
				}
			}
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			queue = append(queue, t.Elem())
		default:
		}
	}
	return found
}

func packageOf(t *gobin.Type) string {
	path, _, _ := strings.Cut(t.Path, "[")
	return path[:max(strings.LastIndexByte(path, '.'), 0)]
}
