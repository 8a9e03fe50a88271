package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

type (
	point  struct{ X, Y int }
	padded struct {
		A int8
		B int64
		C int16
		D bool
	}
	base  struct{ ID int }
	outer struct {
		base
		*point
		Name string
	}
	node struct {
		N    int
		Next *node
	}
	wide struct {
		Pad  [20]int64
		Name string
	}
	huge struct {
		First string
		Blob  [1 << 20]byte
		Last  string
	}
	status int
	perm   uint8
	size   int
	custom struct{ Code int }
	login  struct {
		User       string
		dbPassword string
		Tokenizer  string
		Body       string
	}
)

const (
	statusOpen status = iota
	statusPaid
	statusSent
	statusLost
)

const (
	permRead perm = 1 << iota
	permWrite
	permRun
)

const kilo, mega size = 1 << 10, 1 << 20

func (c *custom) Error() string { return "custom" }
func (p point) String() string  { return "point" }

// A box is how each value reaches a probe twice: in a field whose type the
// planner knows, and in an interface whose type only the kernel side learns.
type box[T any] struct{ V T }

//go:noinline
func dynamic(v any) { use(v) }

func show[T any](v T, want string) {
	dynamic(box[T]{v})
	expect("%s", want)
}

// statics has a field for each value of showStatics, and no type parameter.
type statics struct {
	Padded  padded
	Outer   outer
	Ints    []int
	Bytes   []byte
	Map     map[string]point
	Wide    map[wide]wide
	Err     error
	Chan    chan int
	Func    func(string) string
	When    time.Time
	Addr    netip.Addr
	IP      net.IP
	Current atomic.Pointer[point]
	Pairs   [2][2]string
	Huge    *huge
	Login   login
}

//go:noinline
func static(s *statics) { use(s) }

func init() {
	scenes["scalars"] = func() {
		show(true, "true")
		show(int8(-128), "-128")
		show(uint64(math.MaxUint64), "18446744073709551615")
		show(float32(0.1), "0.1")
		show(math.Inf(-1), "-Inf")
		show(complex(1.5, -2), "(1.5-2i)")
		show("", `""`)
		show("héllo", `"héllo"`)
		show("\xff\x00", "base64:/wA=")
		show("a"+strings.Repeat("é", 200), `"a`+strings.Repeat("é", 127)+`"…401`)
		show(unsafe.Pointer(new(int)), "address")
		show(struct{}{}, "{}")
	}
	scenes["composites"] = func() {
		show(padded{-1, 2, -3, true}, "{A:-1 B:2 C:-3 D:true}")
		show(outer{base{1}, &point{2, 3}, "n"}, `{base:{ID:1} point:&{X:2 Y:3} Name:"n"}`)
		show([]int(nil), "nil")
		show([]int{}, "[]")
		show(make([]int8, 101), "["+strings.Repeat("0 ", 100)+"…101]")
		show([]*point{{1, 2}, nil}, "[&{X:1 Y:2} nil]")
		show([2][]string{{"a"}, {"b", "c"}}, `[["a"] ["b" "c"]]`)
		show([]wide{{Name: "a"}}, `[{Pad:[`+strings.TrimSpace(strings.Repeat("0 ", 20))+`] Name:"a"}]`)
		ring := &node{N: 1}
		ring.Next = &node{2, ring}
		show(ring, "&{N:1 Next:&{N:2 Next:cycle}}")
		show(&node{1, &node{2, &node{3, &node{4, nil}}}}, "&{N:1 Next:&{N:2 Next:&{N:3 Next:<depth_limit>}}}")
	}
	scenes["interfaces"] = func() {
		show[any](nil, "nil")
		show[any](7, "(int)7")
		show[fmt.Stringer](point{1, 2}, "(main.point){X:1 Y:2}")
		show[error]((*custom)(nil), "(*main.custom)nil")
		show[error](&custom{4}, "‹custom›")
		show[any](struct{ P *int }{new(int)}, "(struct { P *int }){P:&0}")
		show[any]([1]*int{new(int)}, "([1]*int)[&0]")
		show[any](map[string]any{"a": 1.5}, `(map[string]interface {})map["a":(float64)1.5]`)
	}
	scenes["references"] = func() {
		open, closed := make(chan int, 3), make(chan string)
		open <- 1
		close(closed)
		show(open, "chan(1/3 closed:false)")
		show(closed, "chan(0/0 closed:true)")
		show((chan int)(nil), "nil")
		show(strings.ToUpper, "strings.ToUpper")
		show(point{}.String, "main.point.String-fm")
		show((func())(nil), "nil")
	}
	scenes["maps"] = func() {
		show(map[int]int(nil), "nil")
		show(map[int]int{}, "map[]")
		show(map[string][]int{"b": {2}, "a": nil}, `map["a":nil "b":[2]]`)
		show(map[int8]int64{1: 2}, "map[1:2]")
		show(map[int64]struct{}{5: {}, -1: {}}, "map[-1:{} 5:{}]")
		zeros := strings.TrimSpace(strings.Repeat("0 ", 20))
		show(map[wide]wide{{Name: "k"}: {Name: "v"}}, `map[{Pad:[`+zeros+`] Name:"k"}:{Pad:[`+zeros+`] Name:"v"}]`)
		// At every size, so that an older map is caught while it grows.
		m, want := map[int]string{}, []string{}
		for i := 0; i < 100; i++ {
			m[i], want = strconv.Itoa(-i), append(want, fmt.Sprintf(`%d:"%d"`, i, -i))
			show(m, "map["+strings.Join(want, " ")+"]")
		}
		for i := 100; i < 5000; i++ {
			m[i] = ""
		}
		for i := 3; i < 5000; i++ {
			delete(m, i)
		}
		show(m, `map[0:"0" 1:"-1" 2:"-2"]`)
	}
	scenes["displays"] = func() {
		display := func(v any) string { return fmt.Sprintf("‹%v›", v) }
		now, zoned := time.Now().UTC(), time.Date(2024, 2, 29, 1, 2, 3, 4, time.FixedZone("X", 5400))
		show(now, display(now.Round(0)))
		show(zoned, display(zoned))
		show(time.Time{}, display(time.Time{}))
		show(1500*time.Millisecond, "‹1.5s›")
		show([]byte("hi\n"), `‹"hi\n"›`)
		show([]byte{0xff, 1}, "‹ff 01›")
		show(statusSent, "‹statusSent›")
		show(status(9), "9")
		show(permRead|permRun, "‹permRead|permRun›")
		show(kilo+mega, "1049600")
		var mu sync.Mutex
		mu.Lock()
		show(&mu, "&‹locked›")
		var n atomic.Int32
		n.Store(-5)
		show(&n, "&‹-5›")
		var current atomic.Pointer[point]
		current.Store(&point{5, 6})
		show(&current, "&‹&{X:5 Y:6}›")
		for _, text := range []string{"10.1.2.3", "::ffff:1.2.3.4", "fe80::1%eth0", "2001:db8::1"} {
			show(netip.MustParseAddr(text), display(text))
		}
		show(net.ParseIP("10.1.2.3"), "‹10.1.2.3›")
		show(net.HardwareAddr{1, 2, 3, 4, 5, 6}, "‹01:02:03:04:05:06›")
		show(os.ModeDir|0o750, "‹drwxr-x---›")
	}
	scenes["errors"] = func() {
		_, missing := os.Open("/no/such/file")
		_, number := strconv.Atoi("x")
		_, address := url.Parse("http://a b")
		deep := io.EOF
		for i := 0; i < 6; i++ {
			deep = fmt.Errorf("%d: %w", i, deep)
		}
		refused := &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}, Err: missing}
		panicOf := func(f func()) (err error) {
			defer func() { err = recover().(error) }()
			f()
			return nil
		}
		_, escape := url.Parse("/%zz")
		_, _, cidr := net.ParseCIDR("x")
		for _, err := range []error{
			io.EOF, missing, number, deep, refused, context.DeadlineExceeded, address, escape, cidr, net.UnknownNetworkError("x"),
			panicOf(func() { use([]int{1}[len(os.Args)+2]) }),
			panicOf(func() { use(missing.(*custom)) }),
			panicOf(func() { use(missing.(namer)) }),
			panicOf(func() { sink = nil; use(sink.(int)) }),
		} {
			show(err, "‹"+err.Error()+"›")
		}
	}
	scenes["secrets"] = func() {
		show(login{"ann", "hunter2", "bpe", `{"password":"x"}`}, `{User:"ann" dbPassword:<redacted> Tokenizer:"bpe" Body:"{\"password\":\"[redacted]\"}"}`)
		show(map[string][]string{"Authorization": {"x"}, "Accept": {"y"}}, `map["Accept":["y"] "Authorization":<redacted>]`)
		show(url.UserPassword("ann", "hunter2"), "<redacted>")
		show([]struct{ Name, Value string }{{"cookie", "x"}, {"accept", "y"}}, `[{Name:"cookie" Value:<redacted>} {Name:"accept" Value:"y"}]`)
		show([][]map[any]string{{{"token": "x"}}}, "[[map[<depth_limit>:<depth_limit>]]]")
		show([]string{"--password", "x", "bad token", "y"}, `["--password" <redacted> "bad token" "y"]`)
		show([]any{"bad token", 1, "apiKey", 2}, `[(string)"bad token" (int)1 (string)"apiKey" <redacted>]`)
	}
	scenes["statics"] = func() {
		zoned := time.Date(2024, 2, 29, 1, 2, 3, 0, time.FixedZone("X", -3600))
		s := &statics{
			Padded: padded{1, -2, 3, true}, Outer: outer{base{1}, nil, "n"}, Ints: []int{1, 2}, Bytes: []byte("b"),
			Map: map[string]point{"a": {1, 2}}, Wide: map[wide]wide{{Name: "k"}: {Name: "v"}}, Err: errors.New("no"),
			Chan: make(chan int, 2), Func: strings.ToLower, When: zoned, Addr: netip.MustParseAddr("10.0.0.1"), IP: net.IPv6loopback,
			Pairs: [2][2]string{{"a", "b"}, {"c", "d"}}, Huge: &huge{First: "f", Last: "l"}, Login: login{dbPassword: "x"},
		}
		s.Current.Store(&point{5, 6})
		static(s)
		zeros := func(n int) string { return strings.TrimSpace(strings.Repeat("0 ", n)) }
		for _, want := range []string{
			"{A:1 B:-2 C:3 D:true}", `{base:{ID:1} point:nil Name:"n"}`, "[1 2]", `‹"b"›`, `map["a":{X:1 Y:2}]`,
			`map[{Pad:[` + zeros(20) + `] Name:"k"}:{Pad:[` + zeros(20) + `] Name:"v"}]`, "‹no›", "chan(0/2 closed:false)", "strings.ToLower",
			"‹" + zoned.String() + "›", "‹10.0.0.1›", "‹::1›", "‹&{X:5 Y:6}›", `[["a" "b"] ["c" "d"]]`,
			`&{First:"f" Blob:[` + zeros(100) + ` …1048576] Last:"l"}`, `{User:"" dbPassword:<redacted> Tokenizer:"" Body:""}`,
		} {
			expect("%s", want)
		}
	}
}
