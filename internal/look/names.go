package look

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/probes"
)

// A name is an expression for an object. It is made of the names of variables, fields
// and types, and of indexes, or is from the source, so it has none of the process's data.
type name struct {
	text      string
	container uint64 // the start of the value that the object is a field of, if that is known
}

// A namer searches breadth first from some variables, by their types, for the objects that are wanted.
type namer struct {
	*Process
	layout  *goruntime.Layout
	globals *globals
	names   map[object]name

	// Of the search at hand.
	wanted map[object]bool
	queue  []place
	seen   map[placeKey]bool
	left   int // of the parts that it may look at
	depth  int // of the place at hand
}

// A place is a value in the process, or the elements of a slice.
type place struct {
	placeKey
	path     string
	elements int64 // 0 for one value
	depth    int
}

type placeKey struct {
	t    *gobin.Type
	addr uint64
}

// Bounds on one search.
const (
	nameDepth     = 4 // pointers
	nameElements  = 64
	nameBytes     = 16 << 10 // of one place
	partsInFrames = 5_000
	partsInAll    = 200_000
)

func newNamer(p *Process) *namer {
	return &namer{Process: p, layout: goruntime.ReadLayout(p.bin), globals: p.options.Plans.globalsOf(p.bin), names: map[object]name{}}
}

// apart returns the names that a search finds if none is known yet. It leaves those that are known as they were.
func (n *namer) apart(search func()) map[object]name {
	known, found := n.names, map[object]name{}
	n.names = found
	search()
	n.names = known
	return found
}

// start begins a search for those of some objects that have no name. It reports whether there are any.
func (n *namer) start(objects []object, parts int) bool {
	n.wanted, n.seen, n.queue, n.left, n.depth = map[object]bool{}, map[placeKey]bool{}, nil, parts, 0
	for _, o := range objects {
		if _, named := n.names[o]; !named {
			n.wanted[o] = true
		}
	}
	return len(n.wanted) > 0
}

// inFrames names objects by the package variable that they lie in, or else by a goroutine's variables.
func (n *namer) inFrames(objects []object, variables []record.Root) {
	if !n.start(objects, partsInFrames) {
		return
	}
	for o := range n.wanted {
		all := n.globals.all
		if after := sort.Search(len(all), func(i int) bool { return all[i].Addr+n.bias > o.addr }); after > 0 {
			if g, ok := resolve(n.bin, all[after-1]); ok && !n.forbidden(g.Package) {
				n.enclosed(n.placeOf(g))
			}
		}
	}
	for _, v := range variables {
		if v.Bytes != nil {
			n.scan(v.Type, v.Bytes, v.Name)
		} else {
			n.follow(place{placeKey: placeKey{v.Type, v.Addr}, path: v.Name})
		}
	}
	n.search()
}

// inPackages names objects by what the program's own package variables lead to.
func (n *namer) inPackages(objects []object) {
	if !n.start(objects, partsInAll) {
		return
	}
	for _, g := range n.globals.own {
		if !n.forbidden(g.Package) {
			n.follow(n.placeOf(g))
		}
	}
	n.search()
}

func (n *namer) placeOf(g global) place {
	return place{placeKey: placeKey{g.t, g.Addr + n.bias}, path: g.path}
}

func (n *namer) follow(p place) {
	if p.addr == 0 || p.t.Size == 0 || n.seen[p.placeKey] || n.options.Plan.Redact.Type(p.t.Path) {
		return
	}
	n.seen[p.placeKey], p.depth = true, n.depth+1
	n.queue = append(n.queue, p)
}

func (n *namer) search() {
	for ; len(n.queue) > 0 && len(n.wanted) > 0 && n.left > 0; n.queue = n.queue[1:] {
		p := n.queue[0]
		n.enclosed(p)
		if n.depth = p.depth; p.depth > nameDepth || p.t.Size > nameBytes {
			continue
		}
		count := min(max(p.elements, 1), nameElements, nameBytes/p.t.Size)
		b := n.memory.bytes(p.addr, count*p.t.Size)
		for i := int64(0); b != nil && i < count; i++ {
			n.scan(p.t, b[i*p.t.Size:], p.element(i))
		}
	}
}

func (p *place) element(i int64) string {
	if p.elements == 0 {
		return p.path
	}
	return fmt.Sprintf("%s[%d]", p.path, i)
}

func (n *namer) found(o object, text string, container uint64) {
	// Only the Done method gets at a context's channel, and it is the same through every wrapper.
	if i := strings.LastIndex(text, ".(*context."); i >= 0 && strings.Contains(text[i:], ".done.v.") {
		text = text[:i]
		for strings.HasSuffix(text, ".(*context.valueCtx).Context") {
			text = strings.TrimSuffix(text, ".(*context.valueCtx).Context")
		}
		text += ".Done()"
	}
	n.names[o] = name{text, container}
	delete(n.wanted, o)
}

// enclosed names the wanted objects that lie in a place.
func (n *namer) enclosed(p place) {
	for _, o := range slices.Collect(maps.Keys(n.wanted)) {
		offset := o.addr - p.addr
		if o.kind == probes.WaitChannel || p.t.Size == 0 || offset/uint64(p.t.Size) >= uint64(max(p.elements, 1)) {
			continue
		}
		index, within := int64(offset)/p.t.Size, int64(offset)%p.t.Size
		if path, ok := pathTo(p.t, within, o.kind); ok {
			n.found(o, p.element(index)+path, o.addr-uint64(within))
		}
	}
}

// pathTo returns the selectors that lead from a type to the object of some kind at an offset in it.
func pathTo(t *gobin.Type, offset int64, kind probes.WaitKind) (string, bool) {
	switch {
	case offset == 0 && kinds[t.Path] == kind:
		return "", true
	case t.Kind == reflect.Array && t.Elem().Size > 0:
		path, ok := pathTo(t.Elem(), offset%t.Elem().Size, kind)
		return fmt.Sprintf("[%d]%s", offset/t.Elem().Size, path), ok
	}
	for _, f := range t.Fields() {
		if f.Offset <= offset && offset < f.Offset+f.Type.Size {
			path, ok := pathTo(f.Type, offset-f.Offset, kind)
			return "." + f.Name + path, ok
		}
	}
	return "", false
}

// scan looks in a value's bytes for the wanted channels, and for places to go on to. Maps are left out, as their keys are data.
func (n *namer) scan(t *gobin.Type, b []byte, path string) {
	if n.left--; n.left < 0 || t.Size < wordBytes || int64(len(b)) < t.Size {
		return
	}
	word := le.Uint64(b)
	switch t.Kind {
	case reflect.Chan:
		if o := (object{probes.WaitChannel, word}); n.wanted[o] {
			n.found(o, path, 0)
		}
	case reflect.Pointer:
		if k := t.Elem().Kind; k != reflect.Struct && k != reflect.Array { // which Go selects from through a pointer
			path = "(*" + path + ")"
		}
		n.follow(place{placeKey: placeKey{t.Elem(), word}, path: path})
	case reflect.Slice:
		if length := int64(le.Uint64(b[goruntime.LenAt:])); length > 0 && t.Elem().Size >= wordBytes {
			n.follow(place{placeKey: placeKey{t.Elem(), word}, path: path, elements: length})
		}
	case reflect.Struct:
		for _, f := range goruntime.Fields(t) {
			n.scan(f.Type, b[f.Offset:], path+"."+f.Name)
		}
	case reflect.Array:
		for i := range min(t.Len(), nameElements) {
			n.scan(t.Elem(), b[i*t.Elem().Size:], fmt.Sprintf("%s[%d]", path, i))
		}
	case reflect.Interface:
		if held := n.held(t, word); held != nil && (held.Kind == reflect.Pointer || held.Kind == reflect.Chan) {
			n.scan(held, b[goruntime.DataAt:], path+".("+held.Name+")")
		}
	default:
	}
}

// held returns the type in an interface with this first word, or nil.
func (n *namer) held(t *gobin.Type, word uint64) *gobin.Type {
	if word != 0 && !t.EmptyInterface() {
		descriptor := n.memory.bytes(word+uint64(n.layout.ItabType), wordBytes)
		if descriptor == nil {
			return nil
		}
		word = le.Uint64(descriptor)
	}
	held, _ := n.bin.TypeAt(word - n.bias) // nil with an error
	return held
}
