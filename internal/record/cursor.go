package record

import "reflect"

// A cursor reads the insides of a library's type for its display. The first
// thing that is missing, or not as expected in this Go version, spoils it.
type cursor struct {
	r       *record
	o       object
	spoiled *bool
}

func (r *record) cursor(o object) cursor { return cursor{r, o, new(bool)} }

func (c cursor) ok() bool { return !*c.spoiled }

func (c cursor) need(holds bool) bool {
	*c.spoiled = *c.spoiled || !holds
	return c.ok()
}

func (c cursor) is(k reflect.Kind) bool { return c.need(c.o.t != nil && c.o.t.Kind == k) }

// try returns a cursor here whose failure does not spoil this one.
func (c cursor) try() cursor { return c.r.cursor(c.o) }

func (c cursor) has(path ...string) bool { return c.o.member(path...).t != nil }

func (c cursor) field(path ...string) cursor {
	c.o = c.o.member(path...)
	return c
}

func (c cursor) int() int64 {
	n, why := c.r.integer(c.o)
	c.need(why == nil)
	return n
}

// isNil is for any kind that can be.
func (c cursor) isNil() bool {
	n, why := c.r.number(c.o, 0, 8)
	c.need(why == nil)
	return n == 0
}

func (c cursor) target() cursor {
	if c.is(reflect.Pointer) {
		c.o = object{t: c.o.t.Elem(), addr: uint64(c.int())}
	}
	return c
}

func (c cursor) held() cursor {
	if c.is(reflect.Interface) {
		held, why := c.r.held(c.o)
		c.need(why == nil && held.t != nil)
		c.o = held
	}
	return c
}

// string ends in an ellipsis if a limit cut it.
func (c cursor) string() string {
	if !c.is(reflect.String) {
		return ""
	}
	b, length, why := c.r.contents(c.o, c.r.schema.Limits.String)
	if c.need(why == nil); int64(len(b)) < length {
		return string(b) + "…"
	}
	return string(b)
}

// elements returns all those of a slice that has at most n.
func (c cursor) elements(n int64) []cursor {
	if !c.is(reflect.Slice) {
		return nil
	}
	addr, length, why := c.r.header(c.o)
	if !c.need(why == nil && length <= n) {
		return nil
	}
	list := make([]cursor, length)
	for i := range list {
		list[i] = cursor{c.r, object{t: c.o.t.Elem(), addr: addr + uint64(i)*uint64(c.o.t.Elem().Size)}, c.spoiled}
	}
	return list
}
