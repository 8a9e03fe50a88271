package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/textproto"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// Every secret here has a Q in it, and nothing else has.

type (
	Secret      string
	Credentials struct{ ID, Value string }
	header      struct{ Name, Value string }
	logField    struct {
		Key    string
		Type   uint8
		String string
	}
	tokenKey struct{}
)

type settings struct {
	StripeKey, Auth, CacheKey string
	Tokens                    []string
	MaxTokens                 int
	Upstream                  Secret
	Cloud                     Credentials
}

//go:noinline
func configure(s *settings, pairs []string, fields []logField, ctx context.Context, query url.Values) {
	use(s, pairs, fields, ctx, query)
}

//go:noinline
func getPassword(user string) string { return strings.ToUpper("q" + user) }

//go:noinline
func setHeader(name, value string) { use(name, value) }

//go:noinline
func seal(b cipher.Block, h hash.Hash) { use(b, h) }

//go:noinline
func authenticate(h textproto.MIMEHeader) {
	k := h.Get("X-Api-Key")
	e := os.Getenv("ZOO_PASSWORD")
	p := getPassword("ann")
	accept := h.Get("Accept")
	use() // fetched
	use(k, e, p, accept)
}

//go:noinline
func parted(h header, args []string, m map[string]string, k, dsn string) { use(h, args, m, k, dsn) }

//go:noinline
func decoded(pair map[string]any, k string) { use(pair, k) }

//go:noinline
func buffered(r *bufio.Reader, b *bytes.Buffer) { use(r, b) }

//go:noinline
func connect(dsn string) error { return &url.Error{Op: "Get", URL: dsn, Err: errors.New("refused")} }

//go:noinline
func cutAt(text string, i int) { use(text, i) }

// eachText calls f with the quoted lines of a file.
func eachText(f func(string)) {
	lines, _ := os.ReadFile(os.Args[1])
	for _, line := range strings.Split(string(lines), "\n") {
		text, _ := strconv.Unquote(line)
		f(text)
	}
}

func init() {
	scenes["marked"] = func() {
		configure(&settings{"Q1", "Q2", "cart", []string{"Q3"}, 7, "Q4", Credentials{"id", "Q5"}},
			[]string{"x-api-key", "Q6", "accept", "json"}, []logField{{"password", 15, "Q7"}, {"user", 15, "ann"}},
			context.WithValue(context.Background(), tokenKey{}, "Q8"), url.Values{"code": {"Q9"}, "page": {"2"}})
		setHeader("X-Api-Key", "Q10")
		setHeader("Accept", "json")
		block, _ := aes.NewCipher([]byte("QQQQQQQQQQQQQQQQ"))
		seal(block, hmac.New(sha256.New, []byte("Q11")))
		os.Setenv("ZOO_PASSWORD", "Q12")
		os.Setenv("ZOO_CITY", "Oslo")
		authenticate(textproto.MIMEHeader{"X-Api-Key": {"Q13"}, "Accept": {"json"}})
		use(os.Getenv("ZOO_CITY"))
	}
	scenes["parted"] = func() {
		m := map[string]string{"Authorization": "Q1", "Accept": "json"}
		parted(header{"Cookie", "Q2"}, []string{"--password", "Q3"}, m, "Authorization", "postgres://app:QQQQ@db/shop")
		parted(header{"Accept", "json"}, []string{"--user", "ann"}, m, "Accept", "postgres://db.internal/shop")
	}
	scenes["decoded"] = func() {
		decoded(map[string]any{"value": "Q1", "name": "DB_PASSWORD"}, "value")
		decoded(map[string]any{"value": "Oslo", "name": "CITY"}, "value")
	}
	scenes["buffered"] = func() {
		// The second read overwrites the header's name, and leaves its value.
		r := bufio.NewReaderSize(io.MultiReader(strings.NewReader("Cookie: QQQQQQQ\n"), strings.NewReader("ping\npong\n")), 16)
		r.ReadString('\n')
		r.ReadString('\n')
		b := bytes.NewBufferString("QQ rest")
		b.Next(3)
		buffered(r, b)
	}
	scenes["connect"] = func() {
		for _, before := range []int{0, 40, 230} {
			use(connect(fmt.Sprintf("%*spostgres://app:%s@db/shop", before, "", strings.Repeat("Q", 20))))
		}
	}
	scenes["cuts"] = func() {
		eachText(func(text string) {
			for i := range []byte(text) {
				cutAt(text, i)
			}
		})
	}
	scenes["names"] = func() { eachText(func(name string) { setHeader(name, "v") }) }
}
