package goruntime

import (
	"cmp"
	"iter"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/borescope/borescope/internal/gobin"
)

// Types is the table of known types as it applies to one build. It is safe for concurrent use.
type Types struct {
	bin       *gobin.Binary
	user      index
	byName    sync.Map // of *gobin.Type, which may be nil.
	byMethod  sync.Map // of []*gobin.Type
	byPackage sync.Map // of []string
	merged    sync.Map // of *Known, by the type that a user's entry is for
	described func() []*gobin.Type
}

// NewTypes returns the table with a user's entries, each of which has a Display for
// a struct and the Copy that it needs. They may name a type as Go prints it, without the import path.
func NewTypes(bin *gobin.Binary, user []*Known) *Types {
	ts := &Types{bin: bin, user: newIndex(user)}
	ts.described = sync.OnceValue(func() []*gobin.Type { return ts.findDescribed(user) })
	return ts
}

// Lookup is the function Lookup, with the user's entries.
func (ts *Types) Lookup(t *gobin.Type) *Known {
	if t == nil || len(ts.user.named) == 0 {
		return Lookup(t)
	}
	user := cmp.Or(ts.user.find(t.Path, t), ts.user.find(t.Name, t))
	if user == nil || t.Kind != reflect.Struct {
		return Lookup(t)
	}
	known, cached := ts.merged.Load(t)
	if !cached {
		known, _ = ts.merged.LoadOrStore(t, Lookup(t).displayedBy(user, t))
	}
	return known.(*Known)
}

// displayedBy returns the entry of a t with a user's display in place of its own.
func (k Known) displayedBy(user *Known, t *gobin.Type) *Known {
	k.Display, k.Transparent, k.Stringer = user.Display, false, false
	if k.Copy == nil {
		k.Name = t.Path
		k.Copy = func(c Copier) {
			c.Plain()
			user.Copy(c)
		}
	}
	return &k
}

// Named returns the build's type with a full name, or nil.
func (ts *Types) Named(name string) *gobin.Type {
	t, cached := ts.byName.Load(name)
	if !cached {
		t, _ = ts.bin.LookupType(name) // a build need not have the type
		ts.byName.Store(name, t)
	}
	return t.(*gobin.Type)
}

// Described yields the types whose entries are wanted, and that have a descriptor in
// the build, by its address. Those are the ones that bytecode can recognise inside
// an interface. The families that go by Matches are not among them.
func (ts *Types) Described(wanted func(*Known) bool) iter.Seq2[*Known, *gobin.Type] {
	return func(yield func(*Known, *gobin.Type) bool) {
		for _, t := range ts.described() {
			if known := ts.Lookup(t); wanted(known) && !yield(known, t) {
				return
			}
		}
	}
}

// Packages returns the import paths of those with a name. Debug info lists
// only those that have code, and a package of models may have only types.
func (ts *Types) Packages(name string) []string {
	paths, cached := ts.byPackage.Load(name)
	if !cached {
		all := ts.bin.Packages(name)
		for _, t := range ts.StartingWith(name + ".") {
			if pkg, _ := Declared(t); pkg != "" {
				all = append(all, pkg)
			}
		}
		slices.Sort(all)
		paths = slices.Compact(all)
		ts.byPackage.Store(name, paths)
	}
	return slices.Clone(paths.([]string))
}

// StartingWith returns the named types whose Name has a prefix.
func (ts *Types) StartingWith(prefix string) (types []*gobin.Type) {
	for _, pointer := range ts.bin.PointersNamed(prefix) {
		types = append(types, pointer.Elem())
	}
	return types
}

func (ts *Types) findDescribed(user []*Known) []*gobin.Type {
	var types []*gobin.Type
	for _, known := range table {
		if name, generic := strings.CutSuffix(known.Name, genericSuffix); generic {
			types = append(types, ts.StartingWith(path.Base(name)+"[")...)
		} else if name != "" {
			types = append(types, ts.Named(name))
		}
	}
	if len(user) > 0 {
		names := map[string]bool{}
		for _, known := range user {
			names[known.Name[strings.LastIndexByte(known.Name, '.')+1:]] = true
		}
		for _, pointer := range ts.bin.PointersTo(names) {
			types = append(types, pointer.Elem())
		}
	}
	types = slices.DeleteFunc(types, func(t *gobin.Type) bool { return t == nil || t.Runtime == 0 })
	slices.SortFunc(types, func(a, b *gobin.Type) int { return cmp.Compare(a.Runtime, b.Runtime) })
	return slices.Compact(types)
}
