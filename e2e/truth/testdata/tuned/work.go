// Command tuned uses the packages that the analysis is tuned on, with good
// input and with bad. Nothing in it depends on time, addresses or a map's order.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp/syntax"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"
	"github.com/go-chi/chi/v5"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"
)

type order struct {
	ID    int     `json:"id,string"`
	Note  string  `json:"note,omitempty"`
	Total float64 `json:"total"`
	Items []item  `json:"items"`
}

type item struct {
	SKU string
	Qty int8
}

var sample = order{7, "a <b> \"é\"\n", 12.5, []item{{"A-1", 2}, {"B-22", -30}}}

func work() {
	urls()
	tables()
	patterns()
	jsonTexts()
	archives()
	settings()
	flags()
	routes()
	modules()
	numbers()
}

func urls() {
	for _, text := range []string{
		"https://ann:pw@example.com:8443/a/../b%20c?x=1&y=%C3%A9#top", "//[fe80::1%25en0]:80/", "mailto:a@b",
		"http://a b/", "http://h/%zz", ":x", "http://h:x/", "http://h/#%g", "http://%zz@h", "http://a:%z@h", "http://[::1",
	} {
		if u, err := url.Parse(text); err == nil {
			u.Query()
			_, _ = u.JoinPath("d", "..", "e").Parse("../f?g")
			_ = u.String() + u.Hostname() + u.RequestURI()
		}
	}
	_, _ = url.ParseQuery("a=%z&%z=1&b;c")
	_, _ = url.ParseRequestURI("x")
	_, _ = url.JoinPath(":", "a")
	_ = new(url.URL).UnmarshalBinary([]byte(":"))
	_ = url.Values{"k é": {"1", "2"}}.Encode()
}

func tables() {
	rows, _ := csv.NewReader(strings.NewReader("a,\"b \"\"c\"\"\",d\r\n1,\"2\n3\",4\n")).ReadAll()
	for _, text := range []string{"a,b\"\n", "\"a\"b\n", "\"a", "a,b\nc\n"} {
		_, _ = csv.NewReader(strings.NewReader(text)).ReadAll()
	}
	_ = csv.NewWriter(io.Discard).WriteAll(rows)
	_ = csv.NewWriter(breaksAfter(0)).WriteAll([][]string{{strings.Repeat("x", 4100) + ","}})
	for _, out := range []io.Writer{io.Discard, breaksAfter(3)} {
		table := tabwriter.NewWriter(out, 2, 4, 1, '.', tabwriter.AlignRight|tabwriter.FilterHTML)
		for _, row := range rows {
			_, _ = io.WriteString(table, strings.Join(row, "\t")+"<b>&amp;\n")
		}
		_ = table.Flush()
	}
}

func patterns() {
	for _, text := range []string{`(?i)\b(fun|fo)\s+(?P<n>\d)`, `^[a-f0-9]{2,3}|x*?y$`, `[z-a]`, `a**`, `(?z)`, `\8`, `(a`, `[[:x:]]`, `[\8]`} {
		if re, err := syntax.Parse(text, syntax.Perl); err == nil {
			_, _ = syntax.Compile(re.Simplify())
		}
	}
}

func jsonTexts() {
	text, _ := json.MarshalIndent(sample, "", " ")
	_ = json.Unmarshal(text, new(order))
	for _, text := range []string{`[null, true, 1e3, "\u00e9\ud83d\ude00", {"a": -0.5}]`, `{"id": "x"}`, `{"items": [{"Qty": 300}]}`, `[1e999]`, `{"a" 1}`} {
		_ = json.Unmarshal([]byte(text), new(order))
		_ = json.NewDecoder(strings.NewReader(text)).Decode(new(any))
	}
	_ = json.Unmarshal([]byte(`["!"]`), new([][]byte))
	_ = json.Unmarshal([]byte(`{"x": "y"}`), new(map[int]time.Time))
	_, _ = json.MarshalIndent([]any{json.RawMessage("{")}, "", "")
	_ = json.NewEncoder(breaksAfter(1)).Encode(map[string]uint{"a": 1})
	_ = json.NewEncoder(io.Discard).Encode(make(chan int))
}

func archives() {
	var archive bytes.Buffer
	for _, out := range []io.Writer{&archive, breaksAfter(10), breaksAfter(515)} {
		w := tar.NewWriter(out)
		_ = w.WriteHeader(&tar.Header{Name: "a/b.txt", Mode: 0o644, Size: 9})
		_, _ = w.Write([]byte("nine byte"))
		_ = w.Close()
	}
	for _, size := range []int{archive.Len(), 100, 515} {
		r := tar.NewReader(bytes.NewReader(archive.Bytes()[:size]))
		_, _ = r.Next()
		_, _ = io.ReadAll(r)
		_, _ = r.Next()
	}
}

func settings() {
	_, _ = yaml.Marshal(sample.Items[:1])
	for _, text := range []string{"id: 0x7 # c\nnote: \"a\\tb\"\ntotal: &t 1.5\nitems:\n- {sku: 'x', qty: 300}\n", "a: [1", "id: |\n  x\n"} {
		_ = yaml.Unmarshal([]byte(text), new(order))
	}
	_ = toml.NewEncoder(io.Discard).Encode(sample)
	_ = toml.NewEncoder(breaksAfter(0)).Encode(sample.Items[0])
	for _, text := range []string{"ID = 1_000 # c\n", "Total = 1.5e2\n", "[[Items]]\nQty = 300\n", "Note = \"a\\u00e9\"\n", "ID = [1, 'x']\n", "ID = 99999999999999999999\n", "a = = 1"} {
		_, _ = toml.Decode(text, new(order))
	}
}

func flags() {
	for _, line := range []string{"-vn3 --wait 2s --tag=a,b --ratio .5 x -- y", "--count=x", "-n x", "--wait=1", "--tag=\"", "--ids=1,x", "-q"} {
		set := pflag.NewFlagSet("tool", pflag.ContinueOnError)
		set.SetOutput(io.Discard)
		set.SortFlags = false
		set.BoolP("verbose", "v", false, "say more")
		set.IntP("count", "n", 1, "how `many`")
		set.Duration("wait", time.Second, "how long to wait for an answer before giving up")
		set.StringSlice("tag", nil, "tags")
		set.IntSlice("ids", nil, "ids")
		set.Float64("ratio", 0, "a share")
		if set.Parse(strings.Fields(line)) == nil {
			_, _ = set.GetStringSlice("tag")
			_, _ = set.GetInt("wait")
			_, _ = set.GetBool("none")
			set.FlagUsagesWrapped(60)
		}
	}
}

type response struct{ io.Writer }

func (response) Header() http.Header { return http.Header{} }
func (response) WriteHeader(int)     {}

func routes() {
	r := chi.NewRouter()
	show := func(_ http.ResponseWriter, r *http.Request) { chi.URLParam(r, "id") }
	r.Use(func(next http.Handler) http.Handler { return next })
	r.Get("/orders/{id:[0-9]+}", show)
	r.Get("/order/{id}.json", show)
	r.Group(func(r chi.Router) { r.Get("/files/*", show) })
	for _, path := range []string{"/orders/12", "/order/x.json", "/files/a/b", "/none"} {
		// The router has a sync.Pool, which two collections empty in either build.
		runtime.GC()
		runtime.GC()
		r.ServeHTTP(response{io.Discard}, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}})
	}
}

func modules() {
	for _, text := range []string{
		"// shop\nmodule a.b/c\n\ngo 1.21\n\nrequire (\n\tx.y/z v1.2.3 // indirect\n)\n\nreplace x.y/z => ../z\n",
		"require x.y/z 1\nexclude x.y/v2 v1.0.0\nretract [v1\nrequire x.y/z/v2 v1.0.0\nreplace a'b => c\nmodule 'x\n", "require (",
	} {
		if f, err := modfile.Parse("go.mod", []byte(text), nil); err == nil {
			_ = f.AddRequire("q.r/s", "v0.1.0")
			f.SortBlocks()
			f.Cleanup()
			_, _ = f.Format()
		}
	}
}

func numbers() {
	for _, n := range []int64{3, -1234567, 82854982} {
		_ = humanize.Comma(n) + humanize.Commaf(float64(n)/8) + humanize.IBytes(uint64(n)) + humanize.Ordinal(int(n))
		_ = humanize.SI(float64(n)/1e9, "F") + humanize.FormatFloat("#,###.##", float64(n)*1.01) + humanize.FtoaWithDigits(float64(n)/7, 2)
		_ = humanize.RelTime(time.Unix(0, 0).UTC(), time.Unix(n, 0).UTC(), "ago", "on")
	}
	for _, text := range []string{"1,005.5 MB", "2.2 pF", "x", "1.2.3 kB"} {
		_, _ = humanize.ParseBytes(text)
		_, _ = humanize.ParseBigBytes(text)
		_, _, _ = humanize.ParseSI(text)
	}
}
