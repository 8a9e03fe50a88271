//go:build libraries && new

package main

import (
	"fmt"
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"example.test/service/opaque"
)

func aLine() *opaque.Line {
	return opaque.Line_builder{Name: oneOf(nil, proto.String(word()))}.Build()
}

func anOpaque() *opaque.Order {
	b := opaque.Order_builder{
		Lines: several(2, aLine), Speed: oneOf(nil, opaque.Order_SLOW.Enum()), Later: oneOf(nil, aLine()),
		Count: oneOf(nil, proto.Int32(0), proto.Int32(7)), Gift: oneOf(nil, proto.Bool(false), proto.Bool(true)),
	}
	switch random.Intn(3) {
	case 0:
		b.Voucher = proto.String(word())
	case 1:
		b.Account = proto.Int64(number())
	}
	return b.Build()
}

func ifSet(isSet bool, format string, value any) string {
	if !isSet {
		return "nil"
	}
	return fmt.Sprintf(format, value)
}

func lineText(l *opaque.Line) string {
	return braced("Name:"+ifSet(l.HasName(), "%q", l.GetName()), "Data:nil")
}

func orderText(o *opaque.Order) string {
	var lines []string
	for _, l := range o.GetLines() {
		lines = append(lines, lineText(l))
	}
	payment := ifSet(o.HasVoucher(), "{Voucher:%q}", o.GetVoucher())
	if o.HasAccount() {
		payment = fmt.Sprintf("{Account:%d}", o.GetAccount())
	}
	return braced("Lines:"+ifSet(lines != nil, "%s", braced(lines...)), "Payment:"+payment,
		"Speed:"+ifSet(o.HasSpeed(), "%v", o.GetSpeed()), "Count:"+ifSet(o.HasCount(), "%d", o.GetCount()),
		"Gift:"+ifSet(o.HasGift(), "%t", o.GetGift()), "Later:"+ifSet(o.HasLater(), "%s", lineText(o.GetLater())))
}

//go:noinline
func showOpaque(order *opaque.Order) { runtime.KeepAlive(order) }

//go:noinline
func received(order *opaque.Order) { runtime.KeepAlive(order) }

//go:noinline
func onOpaque(n int, order *opaque.Order) {
	report(
		slices.ContainsFunc(order.GetLines(), func(l *opaque.Line) bool { return l.GetName() == "acme" }),
		order.GetVoucher() != "",
		order.HasAccount(),
		order.HasPayment(),
		order.GetSpeed() == opaque.Order_FAST,
		order.GetCount() == 7,
		order.HasGift(),
		order.GetGift(),
		order.HasLater(),
		order.GetLater().HasName(),
	)
}

func init() {
	sample(showOpaque, func() (*opaque.Order, string) {
		order := anOpaque()
		return order, orderText(order)
	})
	commands["conditions"] = append(commands["conditions"], func(n int) { onOpaque(n, oneOf(nil, anOpaque(), anOpaque(), anOpaque())) })
	commands["lazy"] = append(commands["lazy"], func(int) {
		secret := opaque.Line_builder{Name: proto.String("password"), Data: proto.String("hunter2")}.Build()
		sent, order := opaque.Order_builder{Lines: []*opaque.Line{secret}, Later: aLine()}.Build(), new(opaque.Order)
		check(proto.Unmarshal(must(proto.Marshal(sent)), order))
		received(order)
	})
}
