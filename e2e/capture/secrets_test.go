package capture

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/planted"
	"github.com/borescope/borescope/probes"
)

// shown renders a part of each snapshot, and fails if a secret is anywhere in that part.
func shown(t *testing.T, p *direct.Probe, part func(*probes.Snapshot) []probes.Value) []string {
	t.Helper()
	return each(p.Snapshots, func(s *probes.Snapshot) string {
		if all, _ := json.Marshal(part(s)); strings.Contains(string(all), planted.Letter) {
			t.Errorf("a secret is in %s", all)
		}
		return direct.RenderAll(part(s))
	})
}

func argsOf(s *probes.Snapshot) []probes.Value    { return s.Args }
func localsOf(s *probes.Snapshot) []probes.Value  { return s.Locals }
func resultsOf(s *probes.Snapshot) []probes.Value { return s.Results }
func watchesOf(s *probes.Snapshot) []probes.Value { return s.Watches }
func messageOf(s *probes.Snapshot) string         { return s.Message }

func TestSecretsAreKnownByWhatIsAroundThem(t *testing.T) {
	target := zoo(t)
	on := func(function string) *direct.Probe { return target.Attach(probes.Spec{Function: function}) }
	configure, setHeader, seal := on("main.configure"), on("main.setHeader"), on("main.seal")
	getPassword, getenv, get := on("main.getPassword"), on("os.Getenv"), on("net/textproto.MIMEHeader.Get")
	logged := target.Attach(probes.Spec{Function: "os.Getenv", Log: "{key} gave {result(0)}"})
	fetched := target.Attach(probes.Spec{File: "secrets.go", Line: fixture.Line(t, "testdata/zoo/secrets.go", "fetched")})
	short := direct.Unlimited()
	short.String = 4
	cutName := target.Attach(probes.Spec{Function: "main.setHeader", Limits: short})
	target.Run("marked")

	parent := regexp.MustCompile(`Context:\S+ `) // which differs between versions of Go
	same(t, []string{parent.ReplaceAllString(strings.Join(shown(t, configure, argsOf), "\n"), "")}, []string{
		`s=&{StripeKey:<redacted> Auth:<redacted> CacheKey:"cart" Tokens:<redacted> MaxTokens:7 Upstream:<redacted> Cloud:<redacted>}` +
			` pairs=["x-api-key" <redacted> "accept" "json"] fields=[{Key:"password" Type:15 String:<redacted>} {Key:"user" Type:15 String:"ann"}]` +
			` ctx=(*context.valueCtx)&{cancelled:false (main.tokenKey){}:<redacted>} query=map["code":<redacted> "page":["2"]]`,
	})
	same(t, shown(t, setHeader, argsOf), []string{`name="X-Api-Key" value=<redacted>`, `name="Accept" value="json"`})
	same(t, shown(t, cutName, argsOf), []string{`name="X-Ap"…9 value=<redacted>`, `name="Acce"…6 value="json"`})
	if got := shown(t, seal, argsOf); len(got) != 1 || strings.Count(got[0], "<redacted>") != 2 || strings.ContainsAny(got[0], "[{") {
		t.Errorf("a cipher and an HMAC are %q", got)
	}
	same(t, shown(t, getPassword, resultsOf), []string{"r0=<redacted>"})
	same(t, shown(t, getenv, resultsOf), []string{"r0=<redacted>", `r0="Oslo"`})
	same(t, shown(t, get, resultsOf), []string{"r0=<redacted>", `r0="json"`})
	same(t, each(logged.Snapshots, messageOf), []string{"ZOO_PASSWORD gave <redacted>", "ZOO_CITY gave Oslo"})
	same(t, shown(t, fetched, localsOf), []string{`k=<redacted> e=<redacted> p=<redacted> accept="json"`})
}

func TestWhatIsHiddenInTheWholeIsHiddenInThePart(t *testing.T) {
	target := zoo(t)
	cases := []struct{ watch, secret, harmless string }{
		{"h.Value", "<redacted>", `"json"`},
		{"h.Value[1:]", "<redacted>", `"son"`},
		{"args[1]", "<redacted>", `"ann"`},
		{"args[1:]", "<redacted>", `["ann"]`},
		{"m[k]", "<redacted>", `"json"`},
		{"dsn[11:]", `"[redacted]@db/shop"`, `"db.internal/shop"`},
		{"dsn[:17]", `"postgres://[redacted]"`, `"postgres://db.int"`},
		{"dsn[11:][4:7]", `"[redacted]"`, `"nte"`},
		{"dsn[16]", "<redacted>", "116"},
	}
	var attached []*direct.Probe
	for _, c := range cases {
		attached = append(attached, target.Attach(probes.Spec{Function: "main.parted", Watch: []string{c.watch}}))
	}
	logged := target.Attach(probes.Spec{Function: "main.parted", Log: "{h.Value} {args[1]} {m[k]} {dsn[15:]}"})
	tested := target.Attach(probes.Spec{Function: "main.parted", When: `h.Value != "" && dsn[16] != 0`})
	labelled := target.Attach(probes.Spec{Function: "main.parted", Metric: &probes.Metric{By: "dsn[15:]"}})
	timed := target.Attach(probes.Spec{Function: "main.parted", Metric: &probes.Metric{By: "dsn[:17]", Value: "duration()"}})
	target.Run("parted")

	for i, c := range cases {
		same(t, shown(t, attached[i], watchesOf), []string{c.watch + "=" + c.secret, c.watch + "=" + c.harmless})
	}
	same(t, each(logged.Snapshots, messageOf), []string{"<redacted> <redacted> <redacted> [redacted]@db/shop", "json ann json nternal/shop"})
	same(t, labelsOf(labelled), []string{"nternal/shop"})
	same(t, labelsOf(timed), []string{"postgres://[redacted]", "postgres://db.int"})
	if len(tested.Snapshots) != 2 {
		t.Errorf("a condition on the parts let %d of 2 hits through", len(tested.Snapshots))
	}
}

func TestValueInAMapIsHiddenByTheNameBesideIt(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.decoded", Watch: []string{`pair["value"]`, "pair[k]"}})
	target.Run("decoded")
	same(t, shown(t, p, argsOf), []string{
		`pair=map["name":(string)"DB_PASSWORD" "value":<redacted>] k="value"`, `pair=map["name":(string)"CITY" "value":(string)"Oslo"] k="value"`,
	})
	same(t, shown(t, p, watchesOf), []string{`pair["value"]=<redacted> pair[k]=<redacted>`, `pair["value"]=(string)"Oslo" pair[k]=(string)"Oslo"`})
}

func labelsOf(p *direct.Probe) (labels []string) {
	for _, s := range p.Aggregated() {
		labels = append(labels, strings.TrimSpace(s.By))
	}
	slices.Sort(labels)
	return labels
}

func TestSpentBytesOfABufferAreHidden(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.buffered", Watch: []string{
		"string(r.buf)", "string(r.buf[r.r:r.w])", "string(r.buf[10:])", "r.buf[12]", "r.buf[5]", "string(b.buf)",
	}})
	target.Run("buffered")
	same(t, shown(t, p, watchesOf), []string{`string(r.buf)="[redacted]pong\n[redacted]" string(r.buf[r.r:r.w])="pong\n"` +
		` string(r.buf[10:])="[redacted]" r.buf[12]=<redacted> r.buf[5]=112 string(b.buf)="[redacted]rest"`})
	if got := shown(t, p, argsOf); !strings.Contains(got[0], "pong") || !strings.Contains(got[0], "rest") {
		t.Errorf("the bytes in use are not in %s", got[0])
	}
}

func TestPasswordIsHiddenWhenALimitCutsOffItsAtSign(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.connect"})
	metric := target.Attach(probes.Spec{Function: "main.connect", Metric: &probes.Metric{By: "dsn"}})
	target.Run("connect")
	if args, results := shown(t, p, argsOf), shown(t, p, resultsOf); len(args) != 3 || !strings.Contains(results[2], "refused") {
		t.Errorf("%q gave %q", args, results)
	}
	same(t, labelsOf(metric), []string{"postgres://[redacted]@db/shop", "postgres://[redacted]…", "…"})
}

// zooOf starts a zoo whose scenes go through some texts.
func zooOf(t *testing.T, texts []string) *direct.Target {
	t.Helper()
	var lines []string
	for _, text := range texts {
		lines = append(lines, strconv.Quote(text))
	}
	path := filepath.Join(t.TempDir(), "texts")
	fixture.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return direct.Open(t, fixture.Build(t, "testdata/zoo")).Start(t, path)
}

func TestNoPartOfATextShowsItsSecret(t *testing.T) {
	var texts []string
	for i, text := range planted.Texts() {
		if i%5 == 0 || strings.Count(text, "Q") > 12 { // each notation, with some passwords
			texts = append(texts, text)
		}
	}
	target := zooOf(t, texts)
	p := target.Attach(probes.Spec{Function: "main.cutAt", At: probes.AtEntry, Watch: []string{"text[i:]", "text[:i]", "text[i]"}})
	target.Run("cuts")
	if want := len(strings.Join(texts, "")); len(p.Snapshots) != want {
		t.Fatalf("%d snapshots, want %d", len(p.Snapshots), want)
	}
	next := p.Snapshots
	for _, text := range texts {
		for i, s := range next[:len(text)] {
			from, to, char := s.Watches[0].Value, s.Watches[1].Value, s.Watches[2].Value
			showsByte := char != nil && text[i] == planted.Letter[0]
			if from == nil || to == nil || strings.Contains(*from+*to, planted.Letter) || showsByte {
				t.Errorf("%q at %d gave %s", text, i, direct.RenderAll(s.Watches))
				break
			}
		}
		next = next[len(text):]
	}
}

// The decoder judges the name beside an argument, and the kernel that beside a watch.
func TestKernelAndDecoderJudgeNamesAlike(t *testing.T) {
	random, terms := rand.New(rand.NewPCG(1, 2)), redact.New(nil, nil).Terms()
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	names := make([]string, 3000)
	for i := range names {
		for range 1 + random.IntN(3) {
			word := pick(terms[random.IntN(len(terms))].Text, pick("key", "token", "pass", "auth", "x", "stripe", "2", "count"))
			names[i] += pick("", "", "-", "_", ".", "--") + pick(word, strings.ToUpper(word), strings.ToUpper(word[:1])+word[1:])
		}
		names[i] += pick("", "", "", "", "=", ": ", " x", "/x")
	}
	target := zooOf(t, names)
	p := target.Attach(probes.Spec{Function: "main.setHeader", At: probes.AtEntry, Watch: []string{"value"}})
	target.Run("names")
	hidden := 0
	for i, s := range p.Snapshots {
		decoder, kernel := direct.Render(s.Args[1]), direct.Render(s.Watches[0])
		if decoder != kernel {
			t.Errorf("beside %q the argument is %s, and the watch %s", names[i], decoder, kernel)
		}
		if s.Watches[0].Value == nil {
			hidden++
		}
	}
	if len(p.Snapshots) != len(names) || hidden < len(names)/10 || hidden > len(names)*9/10 {
		t.Errorf("%d of %d are hidden", hidden, len(p.Snapshots))
	}
}
