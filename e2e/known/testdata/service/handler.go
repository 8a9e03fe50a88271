//go:build libraries

package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// A server is a gRPC service as teams build them.
type server struct {
	pb.UnimplementedTestServiceServer
	db       *sql.DB
	log      *slog.Logger
	cache    sync.Map
	instance uuid.UUID
}

func (s *server) UnaryCall(ctx context.Context, req *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.db.PingContext(ctx) })
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("loading %d bytes: %w", req.GetResponseSize(), status.Error(codes.Internal, err.Error()))
	}
	return &pb.SimpleResponse{}, nil
}

func withTenant(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	return handle(context.WithValue(ctx, tenantKey, "acme"), req)
}

type noDatabase struct{}

func (noDatabase) Connect(context.Context) (driver.Conn, error) {
	return nil, errors.New("no database")
}
func (noDatabase) Driver() driver.Driver { return nil }

func init() {
	commands["handler"] = []func(int){func(int) {
		s := &server{db: sql.OpenDB(noDatabase{}), log: slog.Default(), instance: anID()}
		s.cache.Store("A-1", 3)
		rpc, listener := grpc.NewServer(grpc.UnaryInterceptor(withTenant)), must(net.Listen("tcp", "127.0.0.1:0"))
		pb.RegisterTestServiceServer(rpc, s)
		go rpc.Serve(listener)
		defer rpc.Stop()

		conn := must(grpc.Dial(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
		defer conn.Close()
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		ctx = metadata.AppendToOutgoingContext(ctx, "x-tenant", "acme", "authorization", "Bearer hunter2")
		_, err := pb.NewTestServiceClient(conn).UnaryCall(ctx, &pb.SimpleRequest{
			ResponseSize: 42, Payload: &pb.Payload{Body: []byte("hello")}, ResponseStatus: &pb.EchoStatus{Code: 3},
		})
		check(output.Encode(err.Error()))
	}}
}
