package main

import (
	"context"
	"errors"
	"fmt"
)

type (
	ctxKey    string
	numberKey int
	userKey   struct{}
	tokenKey  struct{}
)

const (
	tenantKey ctxKey = "tenant"
	plainKey         = "plain"
)

const (
	zoneKey numberKey = iota
	shardKey
)

var (
	regionKey = ctxKey("region")
	traceKey  = &struct{ name string }{"trace"}
)

// A requestContext leaves Value to the context in it.
type requestContext struct {
	id int
	context.Context
}

var cancels []context.CancelFunc

// derive adds a node that has no value.
func derive(ctx context.Context) context.Context {
	cancel := func() {}
	switch random.Intn(6) {
	case 0:
		ctx, cancel = context.WithCancel(ctx)
	case 1:
		ctx, cancel = context.WithDeadline(ctx, instant().AddDate(200, 0, 0))
	case 2:
		ctx = context.WithoutCancel(ctx)
	case 3:
		withCause, cancel := context.WithCancelCause(ctx)
		ctx = withCause
		cancel(oneOf(nil, errors.New("gave up")))
	}
	cancels = append(cancels, cancel)
	return ctx
}

func showContext(v context.Context) {}

type (
	namedKey    struct{ name string }
	passwordKey string
)

func init() {
	commands["secrets"] = []func(int){func(int) {
		ctx := context.WithValue(context.Background(), &namedKey{"zone"}, "eu")
		for _, key := range []any{tokenKey{}, ctxKey("token"), passwordKey("p"), &namedKey{"Token"}, namedKey{"jwt"}} {
			ctx = context.WithValue(ctx, key, "hunter2")
		}
		boxed(ctx)
	}}
	sample(showContext, func() (context.Context, string) {
		ctx := context.WithValue(context.Background(), ctxKey("first"), 1)
		keys := []ctxKey{"first"}
		for n := random.Intn(12); n > 0; n-- {
			key := oneOf[ctxKey]("a", "b", "c", "d")
			ctx, keys = context.WithValue(derive(ctx), key, number()), append(keys, key)
			_, cancel := context.WithCancel(context.WithValue(ctx, ctxKey("another request"), 0))
			cancels = append(cancels, cancel)
		}

		parts := []string{fmt.Sprint("cancelled:", ctx.Err() != nil)}
		if ctx.Err() != nil {
			parts = append(parts, "err:"+ctx.Err().Error())
		}
		if cause := context.Cause(ctx); ctx.Err() != nil && cause != ctx.Err() {
			parts = append(parts, "cause:"+cause.Error())
		}
		if deadline, ok := ctx.Deadline(); ok {
			parts = append(parts, "deadline:"+deadline.String())
		}
		seen := map[ctxKey]bool{}
		for i := len(keys) - 1; i >= 0; i-- {
			if key := keys[i]; !seen[key] {
				seen[key], parts = true, append(parts, fmt.Sprintf("%q:%d", key, ctx.Value(key)))
			}
		}
		return ctx, braced(parts...)
	})
}
