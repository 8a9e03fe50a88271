package gobin

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/goname"
)

// BaseName returns a symbol without type arguments: the one name of all a generic's instantiations.
func BaseName(symbol string) string { return string(elide([]byte(symbol), "")) }

// PrintName returns a symbol as Go's tracebacks print it, with [...] for type arguments.
func PrintName(symbol string) string { return string(elide([]byte(symbol), "[...]")) }

// elide replaces each list of type arguments. These may hold brackets, also inside a struct tag.
func elide(symbol []byte, with string) []byte {
	first := bytes.IndexByte(symbol, '[')
	if first < 0 || generated(symbol) {
		return symbol
	}
	out := slices.Clone(symbol[:first])
	depth, quoted := 0, false
	for i := first; i < len(symbol); i++ {
		switch c := symbol[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[':
			depth++
		case c == ']':
			if depth--; depth == 0 {
				out = append(out, with...)
			}
		case depth == 0:
			out = append(out, c)
		}
	}
	return out
}

// generated reports whether a symbol belongs to an unnamed type or to the linker, and so to no package.
func generated(symbol []byte) bool {
	for _, prefix := range [...]string{"type:", "go:", "type..", "go.(", "go.struct ", "go.interface ", "go.buildid"} {
		if len(symbol) >= len(prefix) && string(symbol[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}

// sameFunction compares a name from DWARF with one from pclntab, which before
// Go 1.21 has no type arguments, and has a plain dot for a middle one.
func sameFunction(fromDWARF, fromTable []byte) bool {
	plain := func(name []byte) []byte { return bytes.ReplaceAll(name, []byte("·"), []byte(".")) }
	if bytes.Equal(fromDWARF, fromTable) || bytes.Equal(plain(fromDWARF), plain(fromTable)) {
		return true
	}
	before, after, ok := bytes.Cut(fromTable, []byte("[...]"))
	return ok && bytes.HasPrefix(fromDWARF, before) && bytes.HasSuffix(fromDWARF, after)
}

// PackageOf returns the import path of the package that a function's symbol is in.
func PackageOf(symbol string) string {
	pkg, _ := goname.Split(BaseName(symbol))
	return pkg
}

var closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+)$`)

// IsClosure reports whether a symbol is that of a function literal, or of the body of a range-over-func loop.
func IsClosure(symbol string) bool { return closureSuffix.MatchString(symbol[max(0, len(symbol)-32):]) }

// methodOf returns the receiver's type, as LookupType names it, and the name of a method.
func methodOf(symbol string) (receiver, method string, ok bool) {
	pkg, rest := goname.Split(BaseName(symbol))
	receiver, method, ok = strings.Cut(rest, ".")
	if !ok || strings.ContainsAny(method, ".-") || IsClosure(symbol) {
		return "", "", false
	}
	if name, pointer := strings.CutPrefix(receiver, "(*"); pointer {
		return "*" + pkg + "." + strings.TrimSuffix(name, ")"), method, true
	}
	return pkg + "." + receiver, method, true
}

// index maps the hashes of names to numbers, in eight bytes an entry. Hashes
// collide, so whoever looks one up checks the result.
type index []uint64

var seed = maphash.MakeSeed()

func nameHash(name []byte) uint64 { return maphash.Bytes(seed, name) >> 32 }

func (x *index) add(hash uint64, n uint32) { *x = append(*x, hash<<32|uint64(n)) }

// done makes the index ready, and never nil.
func (x index) done() index {
	slices.Sort(x)
	if x == nil {
		return index{}
	}
	return slices.Compact(x)
}

func (x index) find(name []byte) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		hash := nameHash(name)
		i, _ := slices.BinarySearchFunc(x, hash<<32, cmp.Compare)
		for ; i < len(x) && x[i]>>32 == hash && yield(uint32(x[i])); i++ {
		}
	}
}
