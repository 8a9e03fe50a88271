package goruntime

// Context describes an implementation of context.Context that leaves Value to
// its parent, for any key but its own.
type Context struct {
	Parent     []string // the path to the field
	Key, Value string   // the fields, if it has a value of its own
}

// SpanKey is the type of the key under which a context has its OpenTelemetry span.
const SpanKey = "go.opentelemetry.io/otel/trace.traceContextKeyType"

var contextTypes = []*Known{
	{Name: "*context.valueCtx", Context: &Context{Parent: []string{"Context"}, Key: "key", Value: "val"}},
	{Name: "*context.cancelCtx", Context: &Context{Parent: []string{"Context"}}},
	{Name: "*context.timerCtx", Context: &Context{Parent: []string{"cancelCtx", "Context"}}},
	{Name: "*context.afterFuncCtx", Context: &Context{Parent: []string{"cancelCtx", "Context"}}},
	{Name: "*os/signal.signalCtx", Context: &Context{Parent: []string{"Context"}}},
	{Name: "context.withoutCancelCtx", Context: &Context{Parent: []string{"c"}}},

	{Name: "*net/http.Request", ContextField: "ctx"},

	{Name: "*go.opentelemetry.io/otel/sdk/trace.recordingSpan", SpanField: "spanContext"},
	{Name: "go.opentelemetry.io/otel/sdk/trace.nonRecordingSpan", SpanField: "sc"},
	{Name: "go.opentelemetry.io/otel/trace.nonRecordingSpan", SpanField: "sc"},
	{Name: "go.opentelemetry.io/otel/trace/noop.Span", SpanField: "sc"},
}
