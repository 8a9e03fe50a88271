package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// maxContexts bounds the search up a chain of contexts.
const maxContexts = 64

// parents says where each of the standard library's contexts has its parent.
var parents = []struct {
	name string
	path []string
}{
	{"*context.valueCtx", []string{"Context"}},
	{"*context.cancelCtx", []string{"Context"}},
	{"*context.timerCtx", []string{"cancelCtx", "Context"}},
	{"*context.afterFuncCtx", []string{"cancelCtx", "Context"}},
	{"*os/signal.signalCtx", []string{"Context"}},
	{"context.withoutCancelCtx", []string{"c"}},
}

// spans says where each of OpenTelemetry's spans has its SpanContext.
var spans = []struct{ name, field string }{
	{"*go.opentelemetry.io/otel/sdk/trace.recordingSpan", "spanContext"},
	{"go.opentelemetry.io/otel/sdk/trace.nonRecordingSpan", "sc"},
	{"go.opentelemetry.io/otel/trace.nonRecordingSpan", "sc"},
	{"go.opentelemetry.io/otel/trace/noop.Span", "sc"},
}

// spanKey is the type of the key under which a context has its span.
const spanKey = "go.opentelemetry.io/otel/trace.traceContextKeyType"

// Traces reports whether the build can put an OpenTelemetry span in a context.
func (w *Walker) Traces() bool {
	t, err := w.bin.LookupType(spanKey)
	return err == nil && t.Runtime != 0
}

// FindSpan writes the search of the context whose two words are in scratch
// memory at base. It leaves there the IDs of its span, or zeros.
func (w *Walker) FindSpan(base int64) {
	w.a.Set(vm.RegAux, vm.Imm(base))
	w.a.Call(vm.RegLink, w.routine("span", nil, (*Walker).findSpan))
}

func (w *Walker) findSpan(*gobin.Type) {
	a, none := w.a, w.a.Label()
	table, data := a.Loaded(vm.RegAux, 8), a.Loaded(vm.RegAux.Plus(8), 8)
	// holding runs write if the descriptor in t is that of the named type. Every
	// one here is a pointer or larger than one, so the data word is its address.
	holding := func(t vm.Reg, name string, write func(*gobin.Type)) {
		w.forKnown([]string{name}, func(held *gobin.Type) {
			a.If(vm.OpEq, t, vm.RegBias.Plus(int64(held.Runtime)), func() {
				if held.Kind == reflect.Pointer {
					held = held.Elem()
				}
				write(held)
			})
		})
	}
	a.For(a.New(vm.RegZero), vm.Imm(maxContexts), vm.Imm(1), func(next vm.Label) {
		t := a.Peeked(table.Plus(w.Runtime.ItabType), 8, none)
		holding(t, "*context.valueCtx", func(context *gobin.Type) {
			key, _ := goruntime.Member(context, "key")
			value, _ := goruntime.Member(context, "val")
			holding(a.Peeked(data.Plus(key), 8, none), spanKey, func(*gobin.Type) {
				t, span := a.Peeked(data.Plus(value), 8, none), a.Peeked(data.Plus(value+8), 8, none)
				for _, s := range spans {
					holding(t, s.name, func(held *gobin.Type) { w.readIDs(held, s.field, span, none) })
				}
				a.Jump(none)
			})
		})
		for _, p := range parents {
			holding(t, p.name, func(context *gobin.Type) {
				if at, parent := goruntime.Member(context, p.path...); parent != nil {
					a.Peek(table, data.Plus(at), 8, none)
					a.Peek(data, data.Plus(at+8), 8, none)
					a.Jump(next)
				}
			})
		}
		a.Jump(none) // another kind of context may answer in any way
	})
	a.Bind(none)
	for at := int64(0); at < capture.SpanBytes; at += 8 {
		a.Store(vm.RegAux.Plus(at), vm.RegZero)
	}
	a.Goto(vm.RegLink)
}

func (w *Walker) readIDs(t *gobin.Type, field string, span vm.Reg, none vm.Label) {
	a := w.a
	traceAt, traceID := goruntime.Member(t, field, "traceID")
	spanAt, spanID := goruntime.Member(t, field, "spanID")
	if traceID != nil && spanID != nil && traceID.Size+spanID.Size == capture.SpanBytes {
		a.Read(vm.RegAux, a.New(span.Plus(traceAt)), vm.Imm(traceID.Size), none)
		a.Read(a.New(vm.RegAux.Plus(traceID.Size)), a.New(span.Plus(spanAt)), vm.Imm(spanID.Size), none)
		a.Goto(vm.RegLink)
	}
}
