package record

import (
	"cmp"
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// A cursor lets an entry of the table of known types read a record. Its methods
// are documented at goruntime.Cursor.
type cursor struct {
	tree    *tree
	object  object
	depth   int           // that was left at the value whose entry is reading
	hidden  *probes.Note  // why the value, or one on the way to it, is secret
	around  *surroundings // of a Window
	spoiled *bool
	chain   *[]probes.Value // the errors read so far, outermost first
	// quoted says that the error is read for another's text, so what it wraps is of no interest.
	quoted bool
}

func (t *tree) cursor(o object, depth int) cursor {
	return cursor{tree: t, object: o, depth: depth, spoiled: new(bool), chain: new([]probes.Value)}
}

// at moves to another value. Each move is charged, since a record's pointers may run in circles.
func (c cursor) at(o object) cursor {
	c.tree.budget--
	c.Need(c.tree.affords(0))
	c.object, c.around = o, nil
	if c.hidden == nil && o.t != nil {
		c.hidden = c.tree.schema.Redact.Value(o.t)
	}
	return c
}

func (c cursor) OK() bool { return !*c.spoiled }

func (c cursor) Need(holds bool) bool {
	if !holds {
		*c.spoiled = true
	}
	return c.OK()
}

func (c cursor) is(k reflect.Kind) bool { return c.object.t != nil && c.object.t.Kind == k }

func (c cursor) Try() goruntime.Cursor {
	c.spoiled = new(bool)
	return c
}

func (c cursor) Type() *gobin.Type             { return c.object.t }
func (c cursor) Named(name string) *gobin.Type { return c.tree.schema.Runtime.Known.Named(name) }
func (c cursor) Items() int64                  { return int64(c.tree.schema.Limits.Items) }

func (c cursor) Has(path ...string) bool { return c.object.member(path...).t != nil }

func (c cursor) Field(path ...string) goruntime.Cursor {
	for _, name := range path {
		if !c.is(reflect.Struct) {
			return c.at(object{})
		}
		f, found := goruntime.FieldNamed(c.object.t, name)
		if found && c.hidden == nil {
			c.hidden = c.tree.hidesField(c.object, f)
		}
		c = c.at(c.object.part(f.Type, f.Offset))
	}
	return c
}

func (c cursor) As(t *gobin.Type) goruntime.Cursor {
	c.Need(t != nil && c.object.t != nil && t.Size <= c.object.t.Size)
	return c.at(c.object.part(t, 0))
}

func (c cursor) Target() goruntime.Cursor {
	if !c.Need(c.is(reflect.Pointer)) {
		return c.at(object{})
	}
	return c.TargetAs(c.object.t.Elem())
}

func (c cursor) TargetAs(t *gobin.Type) goruntime.Cursor {
	c.Need(t != nil)
	return c.at(object{t: t, addr: c.address()})
}

// address reads the first word, which gives away no secret.
func (c cursor) address() uint64 {
	if c.hidden != nil && !c.is(reflect.Pointer) && !c.is(reflect.Interface) && !c.is(reflect.UnsafePointer) {
		c.Need(false)
	}
	word, why := c.tree.number(c.object, 0, goruntime.WordBytes)
	c.Need(why == nil)
	return word
}

func (c cursor) Held() goruntime.Cursor {
	if !c.Need(c.is(reflect.Interface)) {
		return c.at(object{})
	}
	held, why := c.tree.held(c.object)
	c.Need(why == nil && held.t != nil)
	return c.at(held)
}

// first returns where the elements of an array, a slice or a pointer start.
func (c cursor) first() object {
	if c.is(reflect.Array) {
		return c.object.part(c.object.t.Elem(), 0)
	}
	if !c.Need(c.is(reflect.Slice) || c.is(reflect.Pointer)) {
		return object{}
	}
	addr, why := c.tree.number(c.object, goruntime.PointerAt, goruntime.WordBytes)
	c.Need(why == nil)
	return object{t: c.object.t.Elem(), addr: addr}
}

func (c cursor) element(first object, i int64) cursor {
	if first.t == nil {
		return c.at(first)
	}
	o := first.part(first.t, i*first.t.Size)
	c.hidden = cmp.Or(c.hidden, c.tree.elementLabel(o, i).hides(o.t))
	return c.at(o)
}

func (c cursor) Index(i int64) goruntime.Cursor {
	c.Need(i >= 0 && (c.is(reflect.Pointer) || i < c.Len()))
	first := c.first()
	if first.t != nil && c.is(reflect.Pointer) { // which has no header to be checked by
		c.Need(!c.tree.overruns(first.addr, uint64(i)+1, uint64(first.t.Size)))
	}
	return c.element(first, i)
}

func (c cursor) Elements(limit int64) []goruntime.Cursor {
	first, length := c.first(), c.Len()
	if !c.Need(length <= limit) {
		return nil
	}
	elements := make([]goruntime.Cursor, length)
	for i := range length {
		elements[i] = c.element(first, i)
	}
	return elements
}

func (c cursor) Entries() (entries []goruntime.Part) {
	if !c.Need(c.is(reflect.Map)) || c.IsNil() {
		return nil
	}
	t, m := c.tree, c.object.t
	length, writing, slots, why := t.mapHeader(object{t: m, addr: c.address()})
	if !c.Need(why == nil && !writing) {
		return nil
	}
	pairs := t.pairs(m, slots)
	for key, elem := range pairs {
		if uint64(len(entries)) >= min(length, uint64(c.Items())) {
			break
		}
		value := c.at(elem)
		value.hidden = cmp.Or(value.hidden, t.entryLabel(m, key, pairs).hides(elem.t))
		entries = append(entries, goruntime.Part{Key: c.at(key), Value: value})
	}
	return entries
}

// madeUp returns a value that is these words.
func madeUp(t *gobin.Type, words ...uint64) object {
	o := object{t: t}
	for _, word := range words {
		o.bytes = le.AppendUint64(o.bytes, word)
	}
	return o
}

func (c cursor) Window(from, to int64) goruntime.Cursor {
	c.Need(0 <= from && from <= to && (c.is(reflect.Pointer) || c.is(reflect.Slice) || to <= c.Len()))
	if c.is(reflect.Slice) {
		c.Len() // which checks the header
	}
	addr, why := c.tree.number(c.object, goruntime.PointerAt, goruntime.WordBytes)
	c.Need(why == nil)
	before := min(from, capture.TextBefore)
	window := c.at(madeUp(stringType, addr+uint64(from), uint64(to-from)))
	window.around = &surroundings{
		whole: madeUp(stringType, addr+uint64(from-before), uint64(to-from+before)),
		limit: int(before) + c.tree.schema.Limits.String + capture.TextAfter,
		from:  addr + uint64(from), to: addr + uint64(to),
	}
	return window
}

func (c cursor) Global(g goruntime.Global) goruntime.Cursor {
	addr, t, found := c.tree.schema.Binary.Global(g.Package, g.Name)
	c.Need(found)
	return c.at(object{t: t, addr: addr + c.tree.Bias})
}

var boolType = &gobin.Type{Name: "bool", Path: "bool", Kind: reflect.Bool, Size: 1}

func (c cursor) Bool(b bool) goruntime.Cursor {
	if b {
		return c.at(madeUp(boolType, 1))
	}
	return c.at(madeUp(boolType, 0))
}

func (c cursor) Int() int64 {
	n, why := c.tree.integer(c.object)
	if !c.Need(why == nil && c.hidden == nil) {
		return 0
	}
	return n
}

func (c cursor) IsNil() bool { return c.address() == 0 || !c.OK() }

func (c cursor) Len() int64 {
	var length int64
	var why *probes.Note
	switch {
	case !c.Need(c.hidden == nil):
	case c.is(reflect.Array):
		length = c.object.t.Len()
	case c.is(reflect.String), c.is(reflect.Slice):
		_, length, why = c.tree.header(c.object)
	case c.Need(c.is(reflect.Map)) && !c.IsNil():
		var used uint64
		used, _, _, why = c.tree.mapHeader(object{t: c.object.t, addr: c.address()})
		length = int64(used)
	}
	if !c.Need(why == nil && length >= 0) {
		return 0
	}
	return length
}

func (c cursor) Text() string {
	if !c.Need(c.is(reflect.String)) {
		return ""
	}
	if c.hidden != nil {
		return redact.Mark
	}
	b, length, why := c.tree.contents(c.object, c.tree.schema.Limits.String)
	c.Need(why == nil)
	if int64(len(b)) < length {
		return c.tree.schema.Redact.Head(string(b), true) + "…" // only here is it known to be cut
	}
	return string(b)
}

func (c cursor) Brief() string {
	if !c.Need(c.object.t != nil) {
		return ""
	}
	if c.hidden != nil {
		return redact.Mark
	}
	v := c.decode(c.depth)
	c.tree.charge(&v)
	c.Need(v.Unavailable == nil || v.Value != nil || v.Display != "")
	return brief(v)
}

// decode makes a value of what the cursor is at.
func (c cursor) decode(depth int) probes.Value {
	switch {
	case c.object.t == nil:
		return missing(nil, notCopied)
	case c.hidden != nil:
		return missing(c.object.t, c.hidden)
	}
	t, outer := c.tree, c.tree.around
	t.around = c.around
	defer func() { t.around = outer }()
	return t.value(c.object, depth)
}

func (c cursor) Constants() []gobin.Const {
	if !c.Need(c.object.t != nil) {
		return nil
	}
	return c.tree.schema.Binary.Constants(c.object.t)
}

func (c cursor) Describes() *gobin.Type {
	t, err := c.tree.schema.Binary.TypeAt(c.address() - c.tree.Bias)
	if !c.Need(err == nil) {
		return nil
	}
	return t
}
