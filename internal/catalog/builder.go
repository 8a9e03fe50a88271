package catalog

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/goname"
	"github.com/borescope/borescope/probes"
)

// Builder makes a Catalog, one function at a time.
type Builder struct {
	c     *Catalog
	ids   map[string]uint32
	names strings.Builder
}

// NewBuilder starts the catalog of a build, with room for about so many functions.
func NewBuilder(info Info, functions int) *Builder {
	const usualName = 32 // bytes, without the package
	b := &Builder{c: &Catalog{Info: info, texts: []string{""}, rows: make([]row, 0, functions)}, ids: map[string]uint32{"": 0}}
	b.names.Grow(functions * usualName)
	return b
}

// New makes a catalog of the given functions, as Builder does.
func New(info Info, files []string, functions []Function) *Catalog {
	b := NewBuilder(info, len(functions))
	for _, f := range functions {
		b.Add(f)
	}
	return b.Finish(files)
}

func (b *Builder) text(s string) uint32 {
	id, ok := b.ids[s]
	if !ok {
		s, id = strings.Clone(s), uint32(len(b.c.texts))
		b.ids[s], b.c.texts = id, append(b.c.texts, s)
	}
	return id
}

// Add copies a function. Its verdict is its Code, and an unsafe one's Reason is
// words that follow its name. A suggestion is a function, or a whole FILE:LINE.
func (b *Builder) Add(f Function) {
	name := strings.ToValidUTF8(f.Name, "?") // JSON would change its length
	pkg := goname.Qualifier(name)
	rest := name[len(pkg):]
	r := row{
		pkg: b.text(pkg), nameStart: uint32(b.names.Len()), nameEnd: uint32(b.names.Len() + len(rest)),
		file: b.text(f.File), line: uint32(max(f.Line, 0)), calls: uint32(f.InlinedCalls), hintStart: uint32(len(b.c.hints)),
	}
	b.names.WriteString(rest)
	if f.Code == probes.UnsafeABI {
		r.reason = b.text(strings.TrimPrefix(f.Reason, f.Name+" "))
	}
	if f.Code == probes.Inlined {
		r.flags |= inlinedOnly
	}
	if f.Wrapper {
		r.flags |= wrapper
	}
	for _, place := range f.Suggestions[:min(len(f.Suggestions), math.MaxUint8)] {
		colon := strings.LastIndexByte(place, ':')
		line, _ := strconv.ParseUint(place[colon+1:], 10, 32)
		if colon < 0 || line == 0 {
			colon, line = len(place), 0
		}
		b.c.hints, r.hints = append(b.c.hints, hint{b.text(place[:colon]), uint32(line)}), r.hints+1
	}
	b.c.rows = append(b.c.rows, r)
}

// Finish returns the catalog. The builder is then spent.
func (b *Builder) Finish(files []string) *Catalog {
	c := b.c
	c.names = b.names.String()
	for _, file := range files {
		c.Files = append(c.Files, c.texts[b.text(file)])
	}
	slices.Sort(c.Files)
	c.Files = slices.Compact(c.Files)
	c.sort()
	return c
}

func (c *Catalog) sort() {
	rank := make([]int, len(c.texts))
	var packages []uint32
	for _, r := range c.rows {
		if rank[r.pkg] == 0 {
			rank[r.pkg], packages = 1, append(packages, r.pkg)
		}
	}
	slices.SortFunc(packages, func(a, b uint32) int { return strings.Compare(c.texts[a], c.texts[b]) })
	for i, pkg := range packages {
		rank[pkg] = i
	}
	slices.SortFunc(c.rows, func(a, b row) int {
		if a.pkg != b.pkg {
			return rank[a.pkg] - rank[b.pkg]
		}
		return strings.Compare(c.rest(&a), c.rest(&b))
	})
}
