package main

import "reflect"

var (
	// Each expression, as the compiler evaluates it.
	expressions []func() any

	in      Arguments
	results Results
	wide    [6]int64 // narrowed, these leave garbage in the rest of a register
	kept    float64
)

// subject changes what p points to, and an expression must not see that.
//
//go:noinline
func subject(i8 int8, u16 uint16, i32 int32, u8 uint8, s string, p *Node, x any, f64 float64, f32 float32,
	i64 int64, u64 uint64, b bool, t string, v Node, q *Node,
) (n int32, text string, node *Node, ok bool, u uint8, err error) {
	touch()
	used.i64, used.u64, used.b, used.t, used.q = i64, u64, b, t, q
	if kept = f64 + float64(f32); p != nil {
		*p = Node{S: "changed", I8: 99}
	}
	a, c := wide[4], wide[5]
	wide[4], wide[5] = c, a
	return int32(a), results.text, results.node, results.ok, uint8(c), results.err
}

//go:noinline
func callSubject(a, b, c, d int64) {
	results.n, _, _, _, results.u, _ = subject(int8(a), uint16(b), int32(c), uint8(d), in.s, in.p, in.x, in.f64, in.f32, in.i64, in.u64, in.b, in.t, in.v, in.q)
}

// evaluate returns nil for a panic.
func evaluate(expression func() any) *value {
	defer func() { _ = recover() }()
	return describe(reflect.ValueOf(expression()))
}

func init() {
	hold((*int)(nil), (*uint8)(nil), (*string)(nil), (*Inner)(nil), (**Failure)(nil), (*Errno)(nil), (*float64)(nil), (*Kind)(nil))
	cases = append(cases, func() any {
		for _, p := range []any{&in, &results, &wide, &global} {
			v := reflect.ValueOf(p).Elem()
			v.Set(random(v.Type()))
		}
		if rng.Intn(5) == 0 {
			in.q = in.p
		}
		in.i8, in.u16, in.i32, in.u8 = int8(wide[0]), uint16(wide[1]), int32(wide[2]), uint8(wide[3])
		var before Node
		if in.p != nil {
			before = *in.p
		}
		if callSubject(wide[0], wide[1], wide[2], wide[3]); in.p != nil {
			*in.p = before
		}
		var values []*value
		for _, expression := range expressions {
			values = append(values, evaluate(expression))
		}
		return values
	})
}

// Go 1.21 places an argument past the tenth word only if the function uses it.
var used struct {
	i64 int64
	u64 uint64
	b   bool
	t   string
	q   *Node
}
