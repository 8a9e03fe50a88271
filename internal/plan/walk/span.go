package walk

import (
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// Traces reports whether the build can put an OpenTelemetry span in a context.
func (w *Walker) Traces() bool { return w.spanKey() != nil }

func (w *Walker) spanKey() *gobin.Type {
	t, err := w.bin.LookupType(goruntime.SpanKey)
	if err != nil || t.Runtime == 0 {
		return nil
	}
	return t
}

// FindSpan writes the search of the context whose two words are in scratch
// memory at base. It leaves there the IDs of its span, or zeros. The build must have Traces.
func (w *Walker) FindSpan(base int64) {
	w.a.Set(vm.RegAux, vm.Imm(base))
	w.a.Call(vm.RegLink, w.routine("span", nil, (*Walker).findSpan))
}

// findSpan does what ctx.Value(spanKey) would: it goes from each context to its
// parent, until one has that key.
func (w *Walker) findSpan(*gobin.Type) {
	a := w.a
	none := a.Label()
	itab := a.Loaded(vm.RegAux.Plus(goruntime.TypeAt), wordBytes)
	context := a.Loaded(vm.RegAux.Plus(goruntime.DataAt), wordBytes)
	contexts := w.Runtime.Known.Contexts()
	a.For(a.New(vm.RegZero), vm.Imm(goruntime.MaxContexts), vm.Imm(1), func(next vm.Label) {
		descriptor := a.Peeked(itab.Plus(w.Runtime.ItabType), wordBytes, none)
		w.switchOnDescriptor(descriptor, slices.Collect(maps.Keys(contexts)), func(held *gobin.Type) {
			fields, t := contexts[held], goruntime.Pointee(held)
			w.takeSpan(fields, t, context, none)
			if at, parent := goruntime.Member(t, fields.Parent...); parent != nil {
				a.Peek(itab, context.Plus(at+goruntime.TypeAt), wordBytes, none)
				a.Peek(context, context.Plus(at+goruntime.DataAt), wordBytes, none)
				a.Jump(next)
			}
		})
		a.Jump(none) // another kind of context may answer in any way
	})
	a.Bind(none)
	for at := int64(0); at < capture.SpanBytes; at += wordBytes {
		a.Store(vm.RegAux.Plus(at), vm.RegZero)
	}
	a.Goto(vm.RegLink)
}

// takeSpan ends the search if a context has the span's key, and otherwise falls through.
func (w *Walker) takeSpan(fields *goruntime.Context, t *gobin.Type, context vm.Reg, none vm.Label) {
	keyAt, key := goruntime.Member(t, fields.Key)
	valueAt, value := goruntime.Member(t, fields.Value)
	if key == nil || value == nil {
		return
	}
	a := w.a
	keyType := a.Peeked(context.Plus(keyAt+goruntime.TypeAt), wordBytes, none)
	a.If(vm.OpEq, keyType, vm.RegBias.Plus(int64(w.spanKey().Runtime)), func() {
		spanType := a.Peeked(context.Plus(valueAt+goruntime.TypeAt), wordBytes, none)
		span := a.Peeked(context.Plus(valueAt+goruntime.DataAt), wordBytes, none)
		isSpan := func(known *goruntime.Known) bool { return known.SpanField != "" }
		for known, t := range w.Runtime.Known.Described(isSpan) {
			a.If(vm.OpEq, spanType, vm.RegBias.Plus(int64(t.Runtime)), func() {
				w.readIDs(goruntime.Pointee(t), known.SpanField, span, none)
			})
		}
		a.Jump(none)
	})
}

func (w *Walker) readIDs(t *gobin.Type, field string, span vm.Reg, none vm.Label) {
	a := w.a
	traceAt, traceID := goruntime.Member(t, field, "traceID")
	spanAt, spanID := goruntime.Member(t, field, "spanID")
	if traceID == nil || spanID == nil || traceID.Size+spanID.Size != capture.SpanBytes {
		return
	}
	a.Read(vm.RegAux, a.New(span.Plus(traceAt)), vm.Imm(traceID.Size), none)
	a.Read(a.New(vm.RegAux.Plus(traceID.Size)), a.New(span.Plus(spanAt)), vm.Imm(spanID.Size), none)
	a.Goto(vm.RegLink)
}
