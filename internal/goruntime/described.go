package goruntime

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/borescope/borescope/internal/gobin"
)

// Types is the table of known types as it applies to one build. It is safe for concurrent use.
type Types struct {
	bin       *gobin.Binary
	user      index
	byName    sync.Map // of *gobin.Type, which may be nil. The names are those in the table
	described func() []*gobin.Type
}

// NewTypes returns the table with a user's entries, which come before ours. They
// may name a type as Go prints it, without the import path.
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
	return cmp.Or(ts.user.find(t.Path, t), ts.user.find(t.Name, t), Lookup(t))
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

func (ts *Types) findDescribed(user []*Known) []*gobin.Type {
	var types []*gobin.Type
	for _, known := range table {
		if name, generic := strings.CutSuffix(known.Name, genericSuffix); generic {
			types = append(types, ts.bin.TypesNamed(path.Base(name)+"[")...)
		} else if name != "" {
			types = append(types, ts.Named(name))
		}
	}
	for _, known := range user {
		types = append(types, ts.Named(known.Name))
		types = append(types, ts.bin.TypesNamed(path.Base(known.Name))...)
	}
	types = slices.DeleteFunc(types, func(t *gobin.Type) bool { return t == nil || t.Runtime == 0 })
	slices.SortFunc(types, func(a, b *gobin.Type) int { return cmp.Compare(a.Runtime, b.Runtime) })
	return slices.Compact(types)
}
