package main

import (
	"bufio"
	"bytes"
	"container/list"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net/http"
	"net/url"
	"reflect"
	"sort"
	"strings"
	"sync"
	"time"
)

func showInt(v *big.Int)              {}
func showRat(v *big.Rat)              {}
func showFloat(v *big.Float)          {}
func showNullString(v sql.NullString) {}
func showNullInt(v sql.NullInt64)     {}
func showNullTime(v sql.NullTime)     {}
func showURL(v *url.URL)              {}
func showSlog(v slog.Value)           {}
func showReflect(v reflect.Value)     {}
func showRaw(v json.RawMessage)       {}
func showSyncMap(v *sync.Map)         {}
func showList(v *list.List)           {}
func showBuffer(v *bytes.Buffer)      {}
func showBuilder(v *strings.Builder)  {}
func showReader(v *strings.Reader)    {}
func showBuffered(v *bufio.Reader)    {}
func showHeader(v http.Header)        {}

func init() {
	printed(showInt, bigInt)
	printed(showRat, func() *big.Rat {
		return oneOf(new(big.Rat), new(big.Rat).SetInt(bigInt()), big.NewRat(number(), number()|1))
	})
	sample(showFloat, bigFloat)
	sample(showNullString, func() (sql.NullString, string) {
		return nullable(sql.NullString{String: "x" + word(), Valid: oneOf(true, false)})
	})
	sample(showNullInt, func() (sql.NullInt64, string) {
		return nullable(sql.NullInt64{Int64: number(), Valid: oneOf(true, false)})
	})
	sample(showNullTime, func() (sql.NullTime, string) {
		return nullable(sql.NullTime{Time: instant(), Valid: oneOf(true, false)})
	})
	printed(showURL, address)
	sample(showSlog, func() (slog.Value, string) {
		v := oneOf(
			slog.StringValue("x"+word()), slog.Int64Value(number()), slog.Uint64Value(uint64(number())),
			slog.Float64Value(random.NormFloat64()), slog.BoolValue(oneOf(true, false)),
			slog.DurationValue(time.Duration(number())), slog.TimeValue(instant()), slog.TimeValue(time.Time{}),
			slog.AnyValue(bigInt()), slog.AnyValue(io.EOF),
		)
		return v, v.String()
	})
	sample(showSlog, func() (slog.Value, string) {
		n, text := number(), "x"+word()
		return slog.GroupValue(slog.Int64("a", n), slog.String("b", text)), fmt.Sprintf(`{"a":%d "b":%s}`, n, text)
	})
	sample(showReflect, func() (reflect.Value, string) {
		n := number()
		v := oneOf(reflect.Value{}, reflect.ValueOf(n), reflect.ValueOf(&n).Elem(), reflect.ValueOf("x"+word()),
			reflect.ValueOf([]int64{n, 2}), reflect.ValueOf(map[string]int64{"k": n}), reflect.ValueOf(bigInt()))
		return v, fmt.Sprint(v)
	})
	sample(showRaw, func() (json.RawMessage, string) {
		raw := must(json.Marshal(map[string]any{word(): number()}))
		return raw, string(raw)
	})
	sample(showSyncMap, syncMap)
	sample(showList, func() (*list.List, string) {
		l, parts := list.New(), []string{}
		for _, n := range several(30, number) {
			oneOf(l.PushBack, l.PushFront)(n)
		}
		for e := l.Front(); e != nil; e = e.Next() {
			parts = append(parts, fmt.Sprint(e.Value))
		}
		return l, braced(parts...)
	})
	printed(showBuffer, func() *bytes.Buffer {
		b := bytes.NewBufferString(digits())
		b.Next(b.Len() - 1 - random.Intn(min(b.Len(), 200)))
		return b
	})
	printed(showBuilder, func() *strings.Builder {
		b := new(strings.Builder)
		fmt.Fprint(b, number(), word())
		return b
	})
	sample(showReader, func() (*strings.Reader, string) {
		r := strings.NewReader(digits())
		must(r.Seek(-1-random.Int63n(min(r.Size(), 200)), io.SeekEnd))
		copied := *r
		return r, string(must(io.ReadAll(&copied)))
	})
	sample(showBuffered, func() (*bufio.Reader, string) {
		r := bufio.NewReader(strings.NewReader("first\nsecond" + word()))
		must(r.ReadString('\n'))
		return r, fmt.Sprintf(`{unread:%q rd:"" err:nil}`, must(r.Peek(r.Buffered())))
	})
	sample(showHeader, func() (http.Header, string) {
		h := header()
		return h, multimap(h)
	})
}

func bigInt() *big.Int {
	n := new(big.Int).SetBytes(someBytes(random.Intn(40)))
	return oneOf(n, new(big.Int).Neg(n))
}

func bigFloat() (*big.Float, string) {
	f := new(big.Float).SetPrec(uint(1 + random.Intn(200))).SetRat(big.NewRat(number(), number()|1))
	f = oneOf(f, f, f, new(big.Float), new(big.Float).SetInf(true), big.NewFloat(random.ExpFloat64()*1e40))
	return f, fmt.Sprint(f)
}

func instant() time.Time { return time.Unix(random.Int63n(4e9), random.Int63n(1e9)).UTC() }

func nullable[T driver.Valuer](v T) (T, string) {
	if value := must(v.Value()); value != nil {
		return v, fmt.Sprint(value)
	}
	return v, "NULL"
}

func address() *url.URL {
	return &url.URL{
		Scheme: oneOf("https", "http", ""), Host: oneOf("shop.test", "[::1]:80", ""), Path: "/" + word(),
		RawQuery: oneOf("", url.Values{"page": {word()}}.Encode()), Fragment: word(),
	}
}

// digits is longer than limits.string, and no two parts of it are alike.
func digits() string { return fmt.Sprint(random.Perm(1 + random.Intn(400))) }

func header() http.Header {
	h := http.Header{}
	for _, name := range several(5, func() string { return oneOf("x-tenant", "Accept", "X-Zone") }) {
		h.Add(name, word())
	}
	return h
}

// syncMap has entries that were deleted, and before Go 1.24 some that are only in the dirty map.
func syncMap() (*sync.Map, string) {
	m := new(sync.Map)
	for n := random.Intn(80); n > 0; n-- {
		switch key := fmt.Sprintf("k%02d", random.Intn(40)); random.Intn(5) {
		case 0:
			m.Delete(key)
		case 1:
			m.Range(func(_, _ any) bool { return true })
		default:
			m.Store(key, number())
		}
	}
	var parts []string
	for i := 0; i < 40; i++ {
		key := fmt.Sprintf("k%02d", i)
		if value, ok := m.Load(key); ok {
			parts = append(parts, fmt.Sprintf("%q:%d", key, value))
		}
	}
	sort.Strings(parts)
	return m, braced(parts...)
}
