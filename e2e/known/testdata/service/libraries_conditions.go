//go:build libraries

package main

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	binlog "google.golang.org/grpc/binarylog/grpc_binarylog_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

//go:noinline
func onCall(n int, ctx context.Context, md metadata.MD, err error) {
	report(
		slices.Contains(metadata.ValueFromIncomingContext(ctx, "x-tenant"), "acme"),
		len(metadata.ValueFromIncomingContext(ctx, "x-zone")) == 1,
		len(md.Get("X-Tenant")) > 0 && md.Get("x-tenant")[0] == "acme",
		status.Code(err) == codes.Internal,
		status.Code(err) == codes.OK,
		status.Code(err) == codes.Unknown,
	)
}

//go:noinline
func onMessage(n int, req *binlog.GrpcLogEntry, file *descriptorpb.FileDescriptorProto) {
	report(
		req.GetCallId() == 0,
		req.GetPeer().GetAddress() == "acme",
		req.GetType() == binlog.GrpcLogEntry_EVENT_TYPE_CANCEL,
		req.GetClientHeader().GetMethodName() != "",
		req.GetClientHeader().GetTimeout().GetSeconds() > 0,
		req.GetTrailer() == nil,
		req.GetPayloadTruncated(),
		file.GetName() == "acme",
		file.GetOptions().GetCcEnableArenas(),
		file.GetOptions().GetOptimizeFor() == descriptorpb.FileOptions_SPEED,
	)
}

//go:noinline
func onID(n int, id uuid.UUID, text string, ctx context.Context, span trace.Span) {
	report(
		id.String() == "00010203-0405-4607-8809-0a0b0c0d0eff",
		id.String() == text,
		strings.HasPrefix(id.String(), "a"),
		id == uuid.UUID{},
		trace.SpanContextFromContext(ctx).TraceID().String() == "4bf92f3577b34da6a3ce929d0e0e4736",
		trace.SpanFromContext(ctx).SpanContext().TraceID() == trace.TraceID{},
		span.SpanContext().SpanID().String() < "8",
	)
}

var provider = sdk.NewTracerProvider()

// aSpan may be of the SDK, a caller's, or of the global provider that stands in until one is set.
func aSpan() context.Context {
	remote := trace.ContextWithRemoteSpanContext(aContext(), trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: oneOf(must(trace.TraceIDFromHex("4bf92f3577b34da6a3ce929d0e0e4736")), trace.TraceID(anID())),
		SpanID:  trace.SpanID(someBytes(8)), TraceFlags: trace.TraceFlags(random.Intn(2)),
	}))
	own, _ := provider.Tracer("").Start(remote, "")
	global, _ := otel.Tracer("").Start(remote, "")
	return derive(oneOf[context.Context](aContext(), remote, own, global, &requestContext{1, global}))
}

//go:noinline
func traced(ctx context.Context) {}

func init() {
	commands["conditions"] = append(commands["conditions"], func(n int) {
		incoming := oneOf(someMetadata(), metadata.MD(header()))
		onCall(n, derive(oneOf(aContext(), metadata.NewIncomingContext(aContext(), incoming))), someMetadata(),
			oneOf(nil, anError(0), anError(2)))
		options := &descriptorpb.FileOptions{
			CcEnableArenas: oneOf(nil, proto.Bool(false)), OptimizeFor: oneOf(nil, descriptorpb.FileOptions_CODE_SIZE.Enum()),
		}
		onMessage(n, oneOf(nil, aMessage(), aMessage(), aMessage()),
			oneOf(nil, &descriptorpb.FileDescriptorProto{Name: oneOf(nil, proto.String(word())), Options: oneOf(nil, options)}))
		id := oneOf(anID(), anID(), uuid.Nil, uuid.MustParse("00010203-0405-4607-8809-0a0b0c0d0eff"))
		onID(n, id, oneOf(id, anID()).String(), aSpan(), trace.SpanFromContext(aSpan()))
	})
	commands["spans"] = []func(int){func(int) {
		ctx := aSpan()
		traced(ctx)
		check(output.Encode(trace.SpanContextFromContext(ctx).TraceID().String()))
	}}
}
