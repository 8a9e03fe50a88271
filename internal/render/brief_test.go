package render

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

func decoded[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

const anError = `{"kind":"interface","type":"error","display":"no user","children":[{"type":"E","kind":"struct",
	"children":[{"name":"Kind","kind":"string","value":"user"},{"name":"Code","value":"7"}]}]}`

func TestAnErrorShowsTheFieldsThatItsTextLeavesOut(t *testing.T) {
	s := &probes.Snapshot{Args: []probes.Value{decoded[probes.Value](t, anError)}}
	if got, want := (Style{Width: 80}).Snapshot(s, ""), `(E) "no user" {Code: 7}`; !strings.Contains(got, want) {
		t.Errorf("no %s in %s", want, got)
	}
}

func TestALineReadsLikeGo(t *testing.T) {
	const zeros = `{"name":"N","value":"0"},{"name":"S","kind":"string","value":""},{"name":"P","nil":true}`
	for text, want := range map[string]string{
		`{"kind":"string","value":"a\nb","truncated":true}`:                                `"a\nb"…`,
		`{"kind":"slice","base64":"/wBh"}`:                                                 `"\xff\x00a"`,
		`{"kind":"slice","base64":"CgECAw==","display":"10.1.2.3"}`:                        `10.1.2.3`,
		`{"kind":"slice","len":3,"truncated":true,"children":[{"value":"0"}]}`:             `{0, … 2 more}`,
		`{"kind":"map","truncated":true,"children":[{"key":{"value":"1"},"nil":true}]}`:    `{1: nil, …}`,
		`{"kind":"struct","children":[` + zeros + `]}`:                                     `{}`,
		`{"kind":"struct","synthetic":true,"children":[` + zeros + `]}`:                    `{N: 0, S: "", P: nil}`,
		`{"kind":"struct","children":[{"name":"S","kind":"string","value":"0"}]}`:          `{S: "0"}`,
		`{"kind":"struct","children":[{"name":"A","unavailable":{"code":"redacted"}}]}`:    `{A: <redacted>}`,
		`{"kind":"ptr","children":[{"value":"0"}]}`:                                        `&0`,
		`{"kind":"int","value":"2","display":"Paid"}`:                                      `Paid`,
		`{"kind":"interface","children":[{"type":"*E","kind":"ptr","nil":true}]}`:          `(*E)(nil)`,
		`{"kind":"interface","children":[{"type":"T","kind":"struct"}]}`:                   `T{}`,
		`{"unavailable":{"code":"unproven"},"initial":{"kind":"string","value":"a"}}`:      `<unproven, initially "a">`,
		`{"kind":"interface","children":[{"kind":"string","value":"a","display":"e: a"}]}`: `e: a`,
		anError: `error("no user") {Code: 7}`,
		`{"kind":"interface","type":"error","display":"a\nb"}`: `error("a\nb")`,
	} {
		if got := line(new(decoded[probes.Value](t, text)), lineBytes); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestABriefVariableSaysOnceThatItIsUnproven(t *testing.T) {
	v := decoded[probes.Value](t, `{"name":"n","unavailable":{"code":"unproven","reason":"why"},"initial":{"value":"7"}}`)
	if got, want := (Style{Width: 80, Brief: true}).Variables([]probes.Value{v}), "n = <unproven, initially 7> why\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongLineKeepsItsSmallFields(t *testing.T) {
	list := probes.Value{Name: "List", Kind: "slice", Len: new(int64(100))}
	for range 100 {
		list.Children = append(list.Children, probes.Value{Value: new("1000")})
	}
	v := probes.Value{Kind: "struct", Children: []probes.Value{
		list, {Name: "Text", Kind: "string", Value: new(strings.Repeat("é", 200))}, {Name: "ID", Value: new("7")},
	}}
	want := `{List: {1000, 1000, 1000, 1000, 1000, … 95 more}, Text: "` + strings.Repeat("é", 19) + `"…, ID: 7}`
	if got := line(&v, 120); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func randomValue(r *rand.Rand, depth int) probes.Value {
	text := strings.Repeat([]string{"a", "é", "\n", "\x1b[", "\u202e"}[r.IntN(5)], r.IntN(300))
	v := probes.Value{Name: "F", Type: "T", Truncated: r.IntN(9) == 0}
	v.Kind = []string{"string", "int", "struct", "slice", "map", "ptr", "interface"}[r.IntN(2+5*min(depth, 1))]
	children := r.IntN(12)
	switch v.Kind {
	case "string":
		v.Value, children = &text, 0
	case "int":
		v.Value, v.Display, children = new("1"), text, 0
	case "ptr", "interface":
		children = 1
	}
	for range children {
		child := randomValue(r, depth-1)
		if v.Kind == "map" {
			child.Key = new(randomValue(r, 0))
		}
		v.Children = append(v.Children, child)
	}
	return v
}

func TestALineIsOneLineWithinItsRoom(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		got := line(new(randomValue(r, 3)), lineBytes)
		if len(got) > lineBytes || !utf8.ValidString(got) || strings.ContainsFunc(got, func(c rune) bool { return !unicode.IsGraphic(c) }) {
			t.Fatalf("%d bytes: %q", len(got), got)
		}
	}
}

func TestABriefSnapshotLeavesTheWholeOneAsItWas(t *testing.T) {
	const frame = `{"function":"f","file":"/src/a.go","line":1,"inlined":false}`
	s := decoded[probes.Snapshot](t, `{"stack":[`+strings.Repeat(frame+",", 4)+frame+`],"locals":[],
		"args":[{"name":"c","type":"T","kind":"struct","children":[{"name":"A","value":"1"}]}],
		"watches":[{"name":"w","unavailable":{"code":"unreadable","reason":"why"}}],"panic":{"kind":"string","value":"no"}}`)
	before, _ := json.Marshal(s)
	brief, _ := json.Marshal(Brief(&s))
	for _, want := range []string{
		`"args":[{"name":"c","type":"T","display":"{A: 1}"}],"locals":[]`, `"panic":{"display":"\"no\""}`,
		`"unavailable":{"code":"unreadable","reason":"why"}`, `"file":"a.go"`, `"stack_truncated":true`,
	} {
		if !strings.Contains(string(brief), want) {
			t.Errorf("no %s in %s", want, brief)
		}
	}
	if after, _ := json.Marshal(s); string(after) != string(before) {
		t.Errorf("it has become %s", after)
	}
	_, got, _ := strings.Cut(Style{Brief: true}.Snapshot(&s, ""), "\n")
	if want := "  w = <unreadable> why\n  c T = {A: 1}\n! panic = \"no\"\n  from f a.go:1 ← f a.go:1\n\n"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
