package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/vm"
)

// span adds to the block the IDs of the OpenTelemetry span in scope: that of
// the context.Context declared last, or else of an *http.Request's.
func (r *recordWriter) span(variables []eval.Variable) {
	var context *eval.Variable
	for _, v := range variables {
		if slices.ContainsFunc(v.Pieces, func(p eval.Piece) bool { return p.Where == eval.Nowhere }) {
			continue
		}
		if v.Type.Path == "context.Context" {
			context = &v
		} else if field := goruntime.Lookup(v.Type).ContextField; field != "" && context == nil {
			if at, t := goruntime.Member(v.Type.Elem(), field); t != nil {
				context = &eval.Variable{Type: t, Pieces: v.Pieces, Compute: v.Compute, Hops: append(slices.Clip(v.Hops), at)}
			}
		}
	}
	if context == nil || !r.walker.Traces() {
		return
	}
	r.Span = new(r.Bytes)
	r.Bytes += capture.SpanBytes
	at, search := vm.BlockAt+*r.Span, r.a.Label()
	r.a.Store(vm.Imm(at), vm.RegZero)
	r.eval.Locate(*context, search, func(v eval.Value) { r.eval.Store(v, at) })
	r.a.Bind(search)
	r.walker.FindSpan(at)
}
