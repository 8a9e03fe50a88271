// Traced uses the OpenTelemetry SDK. It answers each line of its input with
// the trace ID and span ID that the SDK sees in the context that it hands to work.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

var (
	tracer    = sdk.NewTracerProvider().Tracer("traced")
	unsampled = sdk.NewTracerProvider(sdk.WithSampler(sdk.NeverSample())).Tracer("traced")
)

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		command, argument, _ := strings.Cut(in.Text(), " ")
		fmt.Println(run(command, argument))
	}
}

type key int

// detached hides its parent's span.
type detached struct{ context.Context }

func (detached) Value(any) any { return nil }

func run(command, argument string) string {
	ctx, span := tracer.Start(context.Background(), command)
	defer span.End()
	switch command {
	case "serve":
		return httptest.NewServer(http.HandlerFunc(extract)).URL
	case "call":
		return call(ctx, argument)
	case "none":
		ctx = context.WithValue(context.Background(), key(0), span)
	case "child":
		ctx, _ = tracer.Start(ctx, "child")
	case "unsampled":
		ctx, _ = unsampled.Start(ctx, "unsampled")
	case "remote":
		ctx = trace.ContextWithRemoteSpanContext(context.Background(), span.SpanContext())
	case "noop":
		ctx, _ = noop.NewTracerProvider().Tracer("").Start(trace.ContextWithSpanContext(ctx, span.SpanContext()), "noop")
	case "deep":
		for i := range 10 {
			var cancel, stop context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithValue(ctx, key(i), i), time.Hour)
			ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
			defer cancel()
			defer stop()
		}
	case "detached":
		ctx = detached{ctx}
	}
	ids, _ := work(ctx, command)
	return ids
}

//go:noinline
func work(ctx context.Context, how string) (string, error) {
	if how == "fail" {
		return describe(ctx), errors.New("out of stock")
	}
	return describe(ctx), nil
}

//go:noinline
func describe(ctx context.Context) string {
	c := trace.SpanContextFromContext(ctx)
	if !c.IsValid() {
		return " "
	}
	return c.TraceID().String() + " " + c.SpanID().String()
}

// call returns the IDs on this side and then those on the other.
//
//go:noinline
func call(outer context.Context, url string) string {
	ctx, span := tracer.Start(outer, "client")
	defer span.End()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil) // the client's span
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	theirs, _ := io.ReadAll(resp.Body)
	return describe(ctx) + "," + string(theirs)
}

func extract(w http.ResponseWriter, r *http.Request) {
	ctx, span := tracer.Start(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), "server")
	defer span.End()
	handle(w, r.WithContext(ctx))
}

//go:noinline
func handle(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, describe(r.Context())) }
