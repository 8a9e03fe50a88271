package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"syscall"

	legacy "example.test/service/legacy/model"
	"example.test/service/model"
)

// A test takes the arguments of report in each function named on…, and probes its entry with them.

//go:noinline
func onContext(n int, ctx context.Context, key any) {
	report(
		ctx.Value(tenantKey) == "acme",
		ctx.Value(ctxKey("tenant")) != nil,
		ctx.Value(plainKey) == "acme",
		ctx.Value(regionKey) == "acme",
		ctx.Value(zoneKey) == 7,
		ctx.Value(shardKey) == nil,
		ctx.Value(userKey{}) == "acme",
		ctx.Value(theUser) == "acme",
		ctx.Value(traceKey) == "acme",
		ctx.Value(&requestKey) == "acme",
		ctx.Value(key) == 7,
	)
}

var (
	theUser    = userKey{}
	requestKey int
)

func aKey() any {
	return oneOf[any](tenantKey, "tenant", plainKey, regionKey, zoneKey, shardKey, 0, userKey{}, traceKey, &requestKey)
}

func aContext() context.Context {
	ctx := oneOf(context.Background(), context.TODO())
	for n := random.Intn(20); n > 0; n-- {
		ctx = context.WithValue(derive(ctx), aKey(), oneOf[any]("acme", "globex", 7, int64(7), nil))
		ctx = oneOf[context.Context](ctx, ctx, &requestContext{n, ctx})
	}
	return ctx
}

//go:noinline
func onRequest(n int, r *http.Request, query url.Values, name string) {
	report(
		r.Header.Get("X-Tenant") == "acme",
		r.Header.Get("x-zone") == "",
		len(r.Header.Values("accept")) > 1,
		slices.Contains(r.Header.Values("X-TENANT"), "globex"),
		query.Get("page") == "acme",
		query.Get(name) != "",
		r.Context().Value(tenantKey) == "acme",
	)
}

//go:noinline
func onError(n int, err error, missing *notFound) {
	report(
		errors.Is(err, errGone),
		errors.Is(err, io.EOF),
		errors.Is(err, fs.ErrNotExist),
		errors.Is(err, syscall.ENOENT),
		errors.Is(err, textError("xa")),
		errors.As(err, new(*notFound)),
		errors.As(err, &missing),
		errors.As(err, new(codeError)),
		errors.As(err, &retryError{}),
		errors.As(err, new(*fs.PathError)),
	)
}

//go:noinline
func onStored(n int, err error) {
	report(
		strings.Contains(err.Error(), "acme"),
	)
}

type order struct {
	id     int64
	paid   bool
	rank   uint8
	status model.Status
	owner  *model.Owner
	items  []model.Item
	audit  struct{ by string }
}

// These have code of their own.

//go:noinline
func (o *order) ID() int64 { return o.id }

//go:noinline
func (o *order) Paid() bool { return o.paid }

//go:noinline
func (o *order) By() string {
	if o == nil {
		return ""
	}
	return o.audit.by
}

//go:noinline
func (o *order) Rank() uint8 { return o.rank }

// These are no getters.

//go:noinline
func (o *order) Unpaid() bool { return !o.paid }

//go:noinline
func (o *order) OddRank() uint8 { return o.rank | 1 }

//go:noinline
func (o *order) Positive() int64 { return max(o.id, 0) }

func (o *order) Next() int64 { return o.id + 1 }

func (o *order) getItems() []model.Item { return o.items } // never called, so it has no code

func (o *order) Boxed() any { return o.owner }

func (o *order) getOwner() *model.Owner { return o.owner }

type identified interface{ ID() int64 }

type invoice int64

func (i invoice) ID() int64 { return int64(i) }

//go:noinline
func onOrder(n int, o, maybe *order, thing identified, least int32, v any) {
	report(
		o.ID() > 0,
		o.Paid() && o.Rank() > 100,
		maybe.By() == "acme",
		o.getOwner().Name().String() == "acme",
		thing.ID() < 0,
		o.status == model.Paid,
		slices.ContainsFunc(o.items, func(item model.Item) bool { return item.SKU == "acme" && item.Qty() > least }),
		slices.ContainsFunc(o.items, func(n model.Item) bool { return slices.Contains(n.Tags, "née") }),
	)
	runtime.KeepAlive([]any{v, o.Unpaid(), o.OddRank(), o.Positive(), o.Next(), o.Boxed(), o.owner == nil || o.owner.Phrase() == ""})
}

func anOrder() *order {
	o := &order{
		id: number(), paid: oneOf(true, false), rank: uint8(random.Int()), status: oneOf(model.Paid, "open"),
		owner: oneOf(nil, model.NewOwner(word())),
		items: several(9, func() model.Item { return model.NewItem(word(), int32(random.Intn(9)), several(2, word)) }),
	}
	o.audit.by = word()
	return o
}

//go:noinline
func onTexts(n int, s, t, text string, numbers []int, boxes []any) {
	report(
		strings.EqualFold(s, t),
		strings.EqualFold(text, "Née"),
		strings.EqualFold("ask", text),
		strings.EqualFold(text, ""),
		slices.Contains(numbers, n%5),
		slices.Contains(boxes, "acme"),
		slices.Contains(boxes, nil),
	)
}

//go:noinline
func search(sku string) []model.Item { return []model.Item{{SKU: "acme"}, {SKU: "globex"}} }

// An oddError decides for itself what it is and what it wraps, and an oddContext what it has.
type (
	oddError   struct{ inner error }
	oddContext struct{ context.Context }
)

func (e *oddError) Error() string    { return "odd" }
func (e *oddError) Unwrap() error    { return oneOf(e.inner, nil) }
func (c oddContext) Value(k any) any { return "odd" }

func init() {
	ascii := func() string { return oneOf("", "a", "A", "a@", "A`", "az", "AZ", "a[", "a{", "éa", "éA") }
	commands["conditions"] = append(commands["conditions"], func(n int) {
		onContext(n, aContext(), aKey())
		onRequest(n, (&http.Request{Header: header()}).WithContext(aContext()), url.Values{word(): {"x"}, "page": several(2, word)}, word())
		onError(n, oneOf(nil, anError(3), anError(3), anError(3)), nil)
		onStored(n, oneOf[error](errors.New(word()), textError(word()), &storedError{1, word()}))
		onOrder(n, anOrder(), oneOf(nil, anOrder()), oneOf[identified](anOrder(), invoice(number())), int32(random.Intn(9)),
			oneOf[any](model.Item{SKU: "acme"}, legacy.Item{SKU: "acme"}, legacy.Count(1)))
		s := ascii()
		t := oneOf(strings.ToUpper(s[min(len(s), 2):]), "", "a", "A@", "az", "a{")
		if len(s) > 2 {
			t = s[:2] + t
		}
		onTexts(n, s, t, oneOf("NÉE", "née", "nee", "", "ASK", "aſ\u212a", "as", "asks", "n\xc3"),
			several(4, func() int { return random.Intn(5) }), several(3, func() any { return oneOf[any](word(), 1, nil) }))
	})
	commands["odd"] = []func(int){func(n int) {
		onContext(n, context.WithValue(oddContext{context.Background()}, zoneKey, 7), nil)
		onError(n, errors.Join(&oddError{io.EOF}, errGone), nil)
		onError(n, &stepError{"a", &notFound{"user", 7}}, nil)
		onContext(n, context.WithValue(context.Background(), tokenKey{}, "hunter2"), tokenKey{})
		search("globex")
		search("initech")
	}}
}
