//go:build libraries

package main

import (
	"context"
	"fmt"
	"reflect"
	"sort"
	"strings"
	"time"

	"github.com/google/uuid"
	pkgerrors "github.com/pkg/errors"
	"github.com/shopspring/decimal"
	"go.opentelemetry.io/otel/trace"
	binlog "google.golang.org/grpc/binarylog/grpc_binarylog_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func showUUID(v uuid.UUID)                  {}
func showNullUUID(v uuid.NullUUID)          {}
func showDecimal(v decimal.Decimal)         {}
func showTraceID(v trace.TraceID)           {}
func showMetadata(v metadata.MD)            {}
func showStatus(v *status.Status)           {}
func showMessage(v *binlog.GrpcLogEntry)    {}
func showStruct(v *structpb.Struct)         {}
func showWrapper(v *wrapperspb.StringValue) {}

func init() {
	printed(showUUID, anID)
	sample(showNullUUID, func() (uuid.NullUUID, string) {
		return nullable(uuid.NullUUID{UUID: anID(), Valid: oneOf(true, false)})
	})
	printed(showDecimal, func() decimal.Decimal {
		return oneOf(decimal.Decimal{}, decimal.New(number(), 0), decimal.New(1000, -2),
			decimal.NewFromBigInt(bigInt(), int32(random.Intn(60)-40)), decimal.New(number(), int32(-random.Intn(25))))
	})
	printed(showTraceID, func() trace.TraceID { return trace.TraceID(anID()) })
	sample(showMetadata, func() (metadata.MD, string) {
		md := someMetadata()
		return md, multimap(md)
	})
	sample(showContext, func() (context.Context, string) {
		ctx := metadata.NewIncomingContext(context.Background(), someMetadata())
		ctx = metadata.AppendToOutgoingContext(metadata.NewOutgoingContext(ctx, someMetadata()), "x-zone", word())
		in, _ := metadata.FromIncomingContext(ctx)
		out, _ := metadata.FromOutgoingContext(ctx)
		return ctx, fmt.Sprintf("{cancelled:false {}:%s {}:%s}", multimap(out), multimap(in))
	})
	sample(showStatus, func() (*status.Status, string) {
		s := status.New(codes.Code(1+random.Intn(20)), word())
		return s, s.Err().Error()
	})
	sample(showMessage, func() (*binlog.GrpcLogEntry, string) {
		m := aMessage()
		return m, spell(reflect.ValueOf(m))
	})
	sample(showStruct, func() (*structpb.Struct, string) {
		s := must(structpb.NewStruct(map[string]any{
			"a": word(), "b": random.Float64(), "c": oneOf(true, false), "d": []any{word(), 2.5},
		}))
		return s, spell(reflect.ValueOf(s.AsMap()))
	})
	sample(showWrapper, func() (*wrapperspb.StringValue, string) {
		v := wrapperspb.String("x" + word())
		return v, v.GetValue()
	})

	leaves = append(leaves,
		func() error { return status.Error(oneOf(codes.Internal, codes.NotFound, 40), word()) },
		func() error { return oneOf(pkgerrors.New("z"), status.Error(codes.Internal, "down")) },
	)
	wrappers = append(wrappers, func(inner func() error) error { return pkgerrors.Wrap(inner(), "in") })
}

func anID() uuid.UUID { return uuid.UUID(someBytes(16)) }

func someMetadata() metadata.MD {
	md := metadata.MD{}
	for name, values := range header() {
		md.Append(name, values...)
	}
	return md
}

// aMessage is one that gRPC has generated with its own release's protoc-gen-go.
func aMessage() *binlog.GrpcLogEntry {
	m := &binlog.GrpcLogEntry{
		Timestamp: oneOf(nil, timestamppb.New(instant())), CallId: uint64(random.Intn(4)),
		Type: binlog.GrpcLogEntry_EventType(random.Intn(9)), Logger: binlog.GrpcLogEntry_Logger(random.Intn(3)),
		PayloadTruncated: oneOf(true, false),
		Peer:             oneOf(nil, &binlog.Address{Type: binlog.Address_TYPE_IPV4, Address: word(), IpPort: 443}),
	}
	switch random.Intn(3) {
	case 0:
		m.Payload = &binlog.GrpcLogEntry_ClientHeader{ClientHeader: &binlog.ClientHeader{
			MethodName: word(), Timeout: oneOf(nil, durationpb.New(time.Duration(number()))),
		}}
	case 1:
		m.Payload = &binlog.GrpcLogEntry_Trailer{Trailer: &binlog.Trailer{StatusCode: 5, StatusMessage: word()}}
	}
	return m
}

// spell writes a message's exported fields, and lets the library print enums and times.
func spell(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice:
		if v.IsNil() {
			return "nil"
		}
	}
	switch x := v.Interface().(type) {
	case *timestamppb.Timestamp:
		return x.AsTime().String()
	case *durationpb.Duration:
		return x.AsDuration().String()
	case string:
		return fmt.Sprintf("%q", x)
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return spell(v.Elem())
	case reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			if f := v.Type().Field(i); f.IsExported() {
				parts = append(parts, f.Name+":"+spell(v.Field(i)))
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len(); i++ {
			parts = append(parts, spell(v.Index(i)))
		}
	case reflect.Map:
		for _, key := range v.MapKeys() {
			parts = append(parts, spell(key)+":"+spell(v.MapIndex(key)))
		}
		sort.Strings(parts)
	default:
		return fmt.Sprint(v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
