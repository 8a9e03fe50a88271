package expr

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

func TestMistakesHaveFieldAndColumn(t *testing.T) {
	for _, c := range []struct {
		spec   probes.Spec
		field  string
		column int
		says   string
	}{
		{probes.Spec{When: "qty >"}, "when", 6, "found the end"},
		{probes.Spec{When: "qty = 3"}, "when", 5, "=="},
		{probes.Spec{When: `"é" == s AND b`}, "when", 10, "&&"},
		{probes.Spec{When: "duration() > 5ms"}, "when", 15, "write 5*time.Millisecond"},
		{probes.Spec{When: "(d>1.5 Sec) && ok"}, "when", 8, "write 1500*time.Millisecond"},
		{probes.Spec{When: `s == "2h" || f(1m30s)`}, "when", 17, "write 90*time.Second"},
		{probes.Spec{Log: "{age > 1d}"}, "log", 9, "write 24*time.Hour"},
		{probes.Spec{When: "n > 5 and ok"}, "when", 7, "&&"},
		{probes.Spec{When: "s == 'abc'"}, "when", 6, "double quotes"},
		{probes.Spec{When: "s == “abc”"}, "when", 6, "curly"},
		{probes.Spec{When: strings.Repeat("!", MaxDepth) + "a"}, "when", MaxDepth + 1, "nests"},
		{probes.Spec{When: strings.Repeat("a", MaxBytes+1)}, "when", 1, "limit"},
		{probes.Spec{Watch: []string{"a", " "}}, "watch[1]", 1, "empty"},
		{probes.Spec{Watch: slices.Repeat([]string{"a"}, MaxCount+1)}, "watch", 1, "limit"},
		{probes.Spec{Log: "got {a +} more"}, "log", 9, "expected"},
		{probes.Spec{Log: "got {a"}, "log", 5, "not closed"},
		{probes.Spec{Log: "got a}"}, "log", 6, "closes nothing"},
		{probes.Spec{Log: strings.Repeat("{a}", MaxCount+1)}, "log", 3*MaxCount + 2, "may have"},
	} {
		r := Check(c.spec)
		if r == nil || r.Code != probes.BadExpression || r.Field != c.field || r.Column != c.column || !strings.Contains(r.Detail, c.says) {
			t.Errorf("want %s:%d %q, got %#v", c.field, c.column, c.says, r)
		}
	}
}

func TestPastedSpaceIsHarmless(t *testing.T) {
	for _, text := range []string{" a > 1 ", "a > 1\r\n", "\ufeffa > 1", "\ta > 1\n"} {
		if e, err := Parse("when", text); err != nil || e.String() != "a > 1" {
			t.Errorf("%q: %v, %v", text, e, err)
		}
	}
}

func TestTemplateGivesBackItsParts(t *testing.T) {
	texts := []string{"", "plain ", "{", "}", "é\"", "{}"}
	exprs := []string{"a", `m["}"]`, "x.(interface{})", "s == `{\\`", `'}' == c`, `len("\"{")`}
	escape := strings.NewReplacer("{", "{{", "}", "}}")
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		want := []string{texts[r.IntN(len(texts))]}
		source := escape.Replace(want[0])
		for range r.IntN(5) {
			e, text := exprs[r.IntN(len(exprs))], texts[r.IntN(len(texts))]
			want, source = append(want, e, text), source+"{"+e+"}"+escape.Replace(text)
		}
		parsed, err := ParseTemplate("log", source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		got := []string{parsed.Text[0]}
		for i, e := range parsed.Exprs {
			got = append(got, e.String(), parsed.Text[i+1])
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s: got %q", source, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`a.b[1] > 3 && strings.HasPrefix(s, "x")`)
	f.Add(`got {{{m["}"]}}} of {n}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, spec := range []probes.Spec{{When: text}, {Log: text}} {
			if r := Check(spec); r != nil && (r.Column < 1 || r.Column > utf8.RuneCountInString(text)+1) {
				t.Errorf("column %d is outside %q", r.Column, text)
			}
		}
	})
}
