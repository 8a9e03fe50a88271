package record

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// A cursor lets an entry of the table of known types read a record. Its methods
// are documented at goruntime.Cursor.
type cursor struct {
	record  *record
	object  object
	spoiled *bool
	chain   *[]probes.Value // the errors read so far, outermost first
}

func (r *record) cursor(o object) cursor {
	return cursor{record: r, object: o, spoiled: new(bool), chain: new([]probes.Value)}
}

func (c cursor) at(o object) cursor {
	c.object = o
	return c
}

func (c cursor) OK() bool { return !*c.spoiled }

func (c cursor) Need(holds bool) bool {
	if !holds {
		*c.spoiled = true
	}
	return c.OK()
}

func (c cursor) needKind(k reflect.Kind) bool {
	return c.Need(c.object.t != nil && c.object.t.Kind == k)
}

func (c cursor) Try() goruntime.Cursor {
	c.spoiled = new(bool)
	return c
}

func (c cursor) Type() *gobin.Type { return c.object.t }

func (c cursor) Has(path ...string) bool { return c.object.member(path...).t != nil }

func (c cursor) Field(path ...string) goruntime.Cursor { return c.at(c.object.member(path...)) }

func (c cursor) Target() goruntime.Cursor {
	if !c.needKind(reflect.Pointer) {
		return c
	}
	return c.at(object{t: c.object.t.Elem(), addr: uint64(c.Int())})
}

func (c cursor) Held() goruntime.Cursor {
	if !c.needKind(reflect.Interface) {
		return c
	}
	held, why := c.record.held(c.object)
	c.Need(why == nil && held.t != nil)
	return c.at(held)
}

func (c cursor) Elements(limit int64) []goruntime.Cursor {
	if !c.needKind(reflect.Slice) {
		return nil
	}
	addr, length, why := c.record.header(c.object)
	if !c.Need(why == nil && length <= limit) {
		return nil
	}
	first := object{t: c.object.t.Elem(), addr: addr}
	elements := make([]goruntime.Cursor, length)
	for i := range elements {
		elements[i] = c.at(first.part(first.t, int64(i)*first.t.Size))
	}
	return elements
}

func (c cursor) Global(g goruntime.Global) goruntime.Cursor {
	addr, t, found := c.record.schema.Binary.Global(g.Package, g.Name)
	c.Need(found)
	return c.at(object{t: t, addr: addr + c.record.Bias})
}

func (c cursor) Int() int64 {
	n, why := c.record.integer(c.object)
	c.Need(why == nil)
	return n
}

func (c cursor) IsNil() bool {
	word, why := c.record.number(c.object, 0, goruntime.WordBytes)
	c.Need(why == nil)
	return word == 0
}

func (c cursor) Text() string {
	if !c.needKind(reflect.String) {
		return ""
	}
	b, length, why := c.record.contents(c.object, c.record.schema.Limits.String)
	c.Need(why == nil)
	if int64(len(b)) < length {
		return c.record.schema.Redact.Head(string(b), true) + "…" // only here is it known to be cut
	}
	return string(b)
}

func (c cursor) Describes() *gobin.Type {
	t, err := c.record.schema.Binary.TypeAt(uint64(c.Int()) - c.record.Bias)
	if !c.Need(err == nil) {
		return nil
	}
	return t
}

// ErrorText adds even an error that is not known to the chain, by its type alone.
func (c cursor) ErrorText() string {
	err := c.Try()
	if err.Type() != nil && err.Type().Kind == reflect.Interface {
		err = err.Held()
	}
	if !c.Need(err.OK() && err.Type() != nil && len(*c.chain) <= goruntime.MaxChain) {
		return ""
	}
	link := len(*c.chain)
	*c.chain = append(*c.chain, missing(err.Type(), nil))
	methods := goruntime.Lookup(err.Type()).Error
	if !c.Need(methods != nil) {
		return ""
	}
	if err.Type().Kind == reflect.Pointer {
		err.Need(!err.IsNil())
		err = err.Target()
	}
	text := methods.Text(err)
	if !c.Need(err.OK()) {
		return ""
	}
	(*c.chain)[link].Display = text
	return text
}
