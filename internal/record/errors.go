package record

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// An error's text comes from the table of known types or else from its Error
// method, whose code is run on the record. So does what it wraps.

func isError(t *gobin.Type) bool { return goruntime.TextMethod(t, "Error") != 0 }

// ErrorText adds even an error whose text is not known to the chain, by its type alone.
func (c cursor) ErrorText() string {
	err := c.Try().(cursor)
	if err.is(reflect.Interface) {
		err = err.Held().(cursor)
	}
	if !c.Need(err.OK() && err.Type() != nil && err.hidden == nil && len(*c.chain) <= goruntime.MaxChain) {
		return ""
	}
	link := len(*c.chain)
	*c.chain = append(*c.chain, missing(err.Type(), nil))

	var text string
	if methods := goruntime.Lookup(err.Type()).Error; methods != nil {
		text = err.knownText(methods)
	} else if err.Need(isError(err.Type())) {
		text = err.emulatedText()
		if !c.quoted {
			err.unwrap()
		}
	}
	if !c.Need(err.OK()) {
		return ""
	}
	(*c.chain)[link].Display = text
	return text
}

func (c cursor) knownText(methods *goruntime.Error) string {
	if !c.is(reflect.Pointer) {
		return methods.Text(c)
	}
	c.Need(!c.IsNil())
	return methods.Text(c.Target())
}

// stepsPerByte is how many emulated instructions take about as long as a byte of JSON is allowed to.
const stepsPerByte = 2

// call runs a method of the value at the cursor.
func (c cursor) call(entry uint64) (_ *process, results [3]uint64, ok bool) {
	p := newProcess(c)
	receiver, ok := p.receiver(c.object)
	if ok && c.tree.affords(0) {
		results, ok = p.machine.Call(entry, receiver)
		c.tree.budget -= p.machine.Steps / stepsPerByte
		return p, results, ok
	}
	return p, results, false
}

func (c cursor) emulatedText() string {
	// The errors that it quotes count towards the bound on a chain, and are no part of the chain.
	quoting := c
	quoting.chain, quoting.quoted = new(make([]probes.Value, len(*c.chain))), true
	p, results, ok := quoting.call(goruntime.TextMethod(c.Type(), "Error"))
	if !c.Need(ok) {
		return ""
	}
	text, ok := p.machine.Text(results[0], results[1])
	c.Need(ok && !p.failed)
	return text
}

// unwrap adds to the chain what the value's Unwrap returns: one error, or a slice of them.
func (c cursor) unwrap() {
	method, _ := c.Type().Method("Unwrap")
	if method.Entry == 0 || len(method.Params) != 0 || len(method.Results) != 1 {
		return
	}
	p, results, ok := c.call(method.Entry)
	if !ok || p.failed {
		return
	}
	switch method.Results[0].Path {
	case "error":
		c.wrapped(p, results[0], results[1])
	case "[]error":
		for i := range min(results[1], goruntime.MaxChain) {
			at := results[0] + i*2*goruntime.WordBytes
			itab, hasItab := p.machine.Word(at + goruntime.TypeAt)
			if data, hasData := p.machine.Word(at + goruntime.DataAt); hasItab && hasData {
				c.wrapped(p, itab, data)
			}
		}
	}
}

func (c cursor) wrapped(p *process, itab, data uint64) {
	if itab == 0 {
		return
	}
	descriptor, ok := p.machine.Word(itab + goruntime.ItabTypeAt)
	if t, err := c.tree.schema.Binary.TypeAt(descriptor); ok && err == nil {
		c.Try().(cursor).at(p.held(t, data)).ErrorText()
	}
}
