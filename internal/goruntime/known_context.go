package goruntime

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// A context is a list of nodes from the newest to the oldest. After
//
//	ctx, cancel := context.WithTimeout(context.WithValue(ctx, tenantKey, "acme"), time.Second)
//
// it is a timerCtx, a valueCtx and then the caller's. It is shown as what its
// methods would answer: Err and Deadline from the first node that has them, and
// each key with its newest value. A node also lists its children, which are other
// users' requests, and those are never copied.

// Context describes an implementation of context.Context that leaves Value to
// its parent, for any key but its own. Paths are in the struct.
type Context struct {
	Parent     []string
	Key, Value string // the fields, if it has a value of its own

	// Cancels says that Err is answered by the cancelCtx at the path Canceler.
	Cancels  bool
	Canceler []string
	Deadline string // the field, if it has one of its own
	// Detached says that its parent's deadline and cancellation do not reach it.
	Detached bool
}

// OpenTelemetry's types: of the key under which a context has its span, of a span's IDs, and of a span that has none.
const (
	SpanKey     = "go.opentelemetry.io/otel/trace.traceContextKeyType"
	SpanContext = "go.opentelemetry.io/otel/trace.SpanContext"
	NoopSpan    = "go.opentelemetry.io/otel/trace.noopSpan"
)

// plumbingKeys are the types of the keys under which libraries keep their servers, connections
// and streams. They are left out, as is the span, whose IDs a snapshot has.
var plumbingKeys = []string{
	SpanKey, "*net/http.contextKey",
	"google.golang.org/grpc.streamKey", "google.golang.org/grpc.serverKey", "google.golang.org/grpc.rpcInfoContextKey",
	"google.golang.org/grpc/internal/transport.connectionKey",
}

var embedded = []string{"cancelCtx"}

var contextTypes = slices.Concat(
	aContext("*context.valueCtx", Context{Parent: []string{"Context"}, Key: "key", Value: "val"}),
	aContext("*context.cancelCtx", Context{Parent: []string{"Context"}, Cancels: true}),
	aContext("*context.timerCtx", Context{
		Parent: []string{"cancelCtx", "Context"}, Cancels: true, Canceler: embedded, Deadline: "deadline",
	}),
	aContext("*context.afterFuncCtx", Context{Parent: []string{"cancelCtx", "Context"}, Cancels: true, Canceler: embedded}),
	aContext("*os/signal.signalCtx", Context{Parent: []string{"Context"}}),
	aContext("context.withoutCancelCtx", Context{Parent: []string{"c"}, Detached: true}),
	[]*Known{
		rootContext("context.backgroundCtx", "context.Background"),
		rootContext("context.todoCtx", "context.TODO"),

		{Name: "*net/http.Request", ContextField: "ctx"},

		{Name: SpanContext, Getters: map[string]Getter{"TraceID": {Field: "traceID"}, "SpanID": {Field: "spanID"}}},
		{Name: "*go.opentelemetry.io/otel/sdk/trace.recordingSpan", SpanField: "spanContext"},
		{Name: "go.opentelemetry.io/otel/sdk/trace.nonRecordingSpan", SpanField: "sc"},
		{Name: "go.opentelemetry.io/otel/trace.nonRecordingSpan", SpanField: "sc"},
		{Name: "go.opentelemetry.io/otel/trace/noop.Span", SpanField: "sc"},
		{Name: "go.opentelemetry.io/otel/internal/global.nonRecordingSpan", SpanField: "sc"},
		{Name: "*go.opentelemetry.io/otel/trace.autoSpan", SpanField: "spanContext"},
		{Name: "*go.opentelemetry.io/auto/sdk.span", SpanField: "spanContext"},
	},
)

// rootContexts end a list. Before Go 1.21 both were an *emptyCtx.
var rootContexts = []string{"context.backgroundCtx", "context.todoCtx", "*context.emptyCtx"}

func rootContext(name, display string) *Known {
	return &Known{Name: name, Free: true, Display: func(Cursor) string { return display }, Contents: nothing}
}

// aContext returns the entries of the type that implements the interface, and of its struct.
func aContext(name string, fields Context) []*Known {
	node := &Known{
		Name: strings.TrimPrefix(name, "*"), Layout: []string{strings.Join(fields.Parent, ".")}, Free: true,
		Copy:     fields.copy,
		Contents: func(c Cursor) Contents { return contextContents(c, &fields) },
	}
	if node.Name == name {
		node.Context = &fields
		return []*Known{node}
	}
	return []*Known{node, {Name: name, Context: &fields}}
}

func (fields Context) copy(c Copier) {
	c.Field(fields.Parent...).Show()
	c.Field(fields.Deadline).Show()
	if fields.Cancels {
		c.Field(fields.Canceler...).Field("err").Show()
		c.Field(fields.Canceler...).Field("cause").Show()
	}
	var plumbing []Case
	for _, name := range plumbingKeys {
		plumbing = append(plumbing, Case{name, noMore})
	}
	c.Field(fields.Key).Need(2) // to the name in &contextKey{"token"}
	c.Field(fields.Key).Switch(plumbing, c.Field(fields.Value).Show)
}

// A contextReader gathers what a context's nodes say, from the newest.
type contextReader struct {
	state, deadline, values []Part
	hasState, hasDeadline   bool // a node has answered
	keys                    map[contextKey]bool
}

func contextContents(node Cursor, fields *Context) Contents {
	r := contextReader{keys: map[contextKey]bool{}}
	var rest []Part
	for fields != nil && node.OK() && int64(len(r.values)) <= node.Items() {
		r.read(node, fields)
		parent := node.Field(fields.Parent...)
		held := parent.Try().Held()
		if held.OK() && slices.Contains(rootContexts, held.Type().Path) {
			r.detach(node)
			break
		}
		if fields = Lookup(held.Type()).Context; fields != nil && held.Type().Kind == reflect.Pointer {
			held = held.Target()
		}
		if fields != nil {
			held.Field(fields.Parent...).IsNil() // was it copied?
		}
		if !held.OK() || fields == nil { // it may answer in any way
			rest = []Part{{Name: "parent", Value: parent}}
			break
		}
		node = held
	}
	shown := min(int64(len(r.values)), node.Items())
	return Contents{
		Parts:     slices.Concat(r.state, r.deadline, r.values[:shown], rest),
		Truncated: shown < int64(len(r.values)),
	}
}

func (r *contextReader) read(node Cursor, fields *Context) {
	if fields.Detached {
		r.detach(node)
	}
	if fields.Cancels && !r.hasState {
		r.hasState, r.state = true, cancelState(node.Try().Field(fields.Canceler...))
	}
	if fields.Deadline != "" && !r.hasDeadline { // WithDeadline makes no node for a later one than the parent's
		r.hasDeadline, r.deadline = true, []Part{{Name: "deadline", Value: node.Field(fields.Deadline)}}
	}
	if fields.Key == "" {
		return
	}
	key := node.Field(fields.Key)
	identity, identified := identify(key.Try().Held())
	if identified && r.keys[identity] || identity.t != nil && slices.Contains(plumbingKeys, identity.t.Path) {
		return
	}
	r.keys[identity] = identified
	r.values = append(r.values, Part{Key: key, Value: node.Field(fields.Value)})
}

// detach says that no older node cancels the context.
func (r *contextReader) detach(c Cursor) {
	if !r.hasState {
		r.state = []Part{{Name: "cancelled", Value: c.Bool(false)}}
	}
	r.hasState, r.hasDeadline = true, true
}

func cancelState(canceler Cursor) []Part {
	err := canceler.Field("err")
	if err.Has("v") { // an atomic.Value, from Go 1.25
		err = err.Field("v")
	}
	cancelled := !err.IsNil()
	if !canceler.OK() {
		return nil
	}
	parts := []Part{{Name: "cancelled", Value: canceler.Bool(cancelled)}}
	if !cancelled {
		return parts
	}
	parts = append(parts, Part{Name: "err", Value: err})
	if canceler.Has("cause") && !sameValue(err, canceler.Field("cause")) {
		parts = append(parts, Part{Name: "cause", Value: canceler.Field("cause")})
	}
	return parts
}

// A contextKey is equal to another where Go's == would find them so.
type contextKey struct {
	t      *gobin.Type
	number int64
	text   string
}

// identify fails for a value of another kind than keys usually have. Such keys are all shown, the newest first.
func identify(c Cursor) (key contextKey, ok bool) {
	if !c.OK() {
		return key, false
	}
	key.t = c.Type()
	switch k := key.t.Kind; {
	case key.t.Size == 0:
	case k == reflect.String:
		key.text = c.Text()
		c.Need(c.Len() == int64(len(key.text)))
	case k >= reflect.Bool && k <= reflect.Uintptr || k == reflect.Pointer:
		key.number = c.Int()
	default:
		return key, false
	}
	return key, c.OK()
}

// sameValue reports whether two interfaces are known to be equal.
func sameValue(x, y Cursor) bool {
	a, knowsA := identify(x.Try().Held())
	b, knowsB := identify(y.Try().Held())
	return knowsA && knowsB && a == b
}
