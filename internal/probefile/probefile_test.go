package probefile

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(text string) (string, error) {
	all, err := Read(strings.NewReader(text))
	var lines []string
	for _, p := range all {
		line, _ := json.Marshal(p.Fields)
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n"), err
}

const (
	clean = "target:\n  service: shop\nfile: cart.go\nline: 10\nwatch: [qty]\nlimits:\n  rate: 0.5\npaused: true\n"
	want  = `{"file":"cart.go","limits":{"rate":0.5},"line":10,"paused":true,"target":{"service":"shop"},"watch":["qty"]}`
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16, "CRLF": edit("\n", "\r\n"),
		"comments":          "# why\n---\n" + edit("\n", " # note\n") + "---\n# no more\n",
		"quoted":            edit("10", `"10"`, "0.5", `' 0.5 '`, "true", `"TRUE"`),
		"spelt":             edit("10", "010", "0.5", "5e-1", "true", "yes"),
		"capitals":          edit("target", "Target", "line", "LINE"),
		"no-break spaces":   edit(" ", "\u00a0"),
		"the same, listed":  "-\u00a0" + edit("\n  ", "\n\u00a0 \u00a0 ", "\n", "\n\u00a0 "),
		"the same, in JSON": strings.ReplaceAll(want, ",", ",\n\u00a0\u00a0"),
		"one watch":         edit("[qty]", "qty"),
		"empty fields":      clean + "when:\nlog: ~\n",
		"a block":           edit("cart.go", "|\n  cart.go"),
		"under probes":      "probes:\n- " + edit("\n", "\n  "),
		"JSON":              want,
		"JSON with tabs":    "\ufeff[\r\n\t" + strings.ReplaceAll(want, ",", ",\r\n\t") + "\r\n]",
		"JSON, edited":      "// \"why\n/* and\nmore */" + strings.ReplaceAll(want, "true,", "true, // 'note\n")[:len(want)+9] + ",}",
		"as served":         `{"id":"x","state":"active","counts":{"hits":1},` + want[1:],
	} {
		if got, err := read(text); got != want || err != nil {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
	for name, text := range map[string]string{
		"documents": clean + "---\n" + clean, "lines of JSON": want + "\n\n" + want + "\n",
		"a merge": "- &base\n  " + edit("\n", "\n  ") + "\n- <<: *base\n  line: 10\n",
	} {
		if got, err := read(text); got != want+"\n"+want || err != nil {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
	const text = `{"target":{"host":"007","labels":{"Zone-A":"no","v":"1.10"}},"when":"true"}`
	if got, err := read("target: {host: 007, labels: {Zone-A: no, v: 1.10}}\nwhen: true"); got != text || err != nil {
		t.Errorf("text that looks like something else: %s, %v", got, err)
	}
}

func TestMistakesHaveALineAndACause(t *testing.T) {
	for text, says := range map[string]string{
		"# nothing\n":                         "no probe",
		"file: a.go\nfuncton: f":              `line 2: "functon" is not a field of a probe; did you mean function?`,
		"service: shop":                       "it goes under target",
		"when: a\nwhen: b":                    "already defined at line 1",
		"when: a\nWhen: b":                    "given twice",
		"limits: {snapshots: '1,000'}":        "no commas",
		"limits: {snapshots: 1.000}":          "no point",
		"limits:\n  rate: .nan":               "line 2: limits.rate",
		"paused: maybe":                       "true or false",
		"target: shop":                        "target must be fields",
		"when: !ok":                           "starts with !",
		"when: ! ok":                          "starts with !",
		"when: !ok && n > 1":                  "single quotes",
		"watch:\n- &cart":                     "starts with &",
		"log: order #{id}":                    "starts a comment",
		"log: {qty}":                          "single quotes",
		"file: a.go\nlog: {qty} items":        "line 2 has characters",
		"log: total: {total}":                 "single quotes",
		"when: *p > 3":                        "single quotes",
		"target:\n\tservice: shop":            "line 2 is indented with a tab",
		"```yaml\nwhen: a\n```":               "line 1 is a Markdown fence",
		"target: {labels: {a:\u00a0b}}":       "no-break space",
		`file: "C:\Users\cart.go"`:            "a backslash",
		`{"file": "C:\temp\new.go"}`:          "a backslash",
		"log: caf\xe9":                        "UTF-8",
		"&a {<<: *a}":                         "anchor",
		"{" + strings.Repeat("a,", 257) + "}": "limit of 256 fields",
		strings.Repeat("- {}\n", 1001):        "limit of 1000 probes",
		strings.Repeat("#", MaxBytes+1):       "limit of 1048576 bytes",
		"- &a {watch: [" + strings.Repeat("x,", 1000) + "]}\n" + strings.Repeat("- *a\n", 300): "limit of 200000 values",
	} {
		if got, err := read(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.60q: %.60s, %v; want %q", text, got, err, says)
		}
	}
}

func TestTabsAreNotBlamedInJSON(t *testing.T) {
	for text, says := range map[string]string{
		"{\n\t\"line\": 4,\n\t\"file\": \"C:\\src\\cart.go\"\n}": "line 3: found unknown escape character\nin double quotes a backslash",
		"// why\n{\n\t\"file\": \"C:\\src\\cart.go\"\n}":         "a backslash",
		"{\n\t\"file\": \"a.go\"\n\t\"line\": 4\n}":              "expected ','",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "tab") {
			t.Errorf("%q: %v; want %q", text, err, says)
		}
	}
}

func checkJSONKeeps(t *testing.T, text string) {
	file, _ := json.Marshal(map[string]string{"log": text})
	// Unlike Go, a browser leaves these unescaped.
	raw := strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029").Replace(string(file))
	all, err := Read(strings.NewReader(raw))
	if err != nil || all[0].Fields["log"] != string([]rune(text)) {
		t.Errorf("%s is read as %v, %v", raw, all, err)
	}
}

func TestAnyStringInJSONIsKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"\\", `"`, "'", "//", "/*", "*/", " #", ": ", ",}", "!", "\t", "\n", "\r", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "😀", " ", "a"}
	for range 1000 {
		var text string
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		checkJSONKeeps(t, text)
	}
	if got, err := read(`{"log": "\ud83d\ude00\/"}`); got != `{"log":"😀/"}` {
		t.Error(got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, want, "- &a {when: !x y}\n- *a", "log: |\n  a\u2028b\n---\nlog: ! c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkJSONKeeps(t, text[:min(len(text), 4096)])
		if got, err := read(text); err == nil {
			if again, err := read(got); again != got {
				t.Errorf("%s is read again as %s, %v", got, again, err)
			}
		}
	})
}

func TestAFieldKnowsItsLine(t *testing.T) {
	all, err := Read(strings.NewReader("# two\n- When: a\n- target:\n    service: shop\n  watch:\n  - a\n  - b\n  limits:\n    Fleet-Rate: 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]int{"": 3, "when": 3, "target": 3, "target.service": 4, "watch": 5, "watch[1]": 7, "limits.fleet_rate": 9} {
		if got := all[1].Line(field); got != want {
			t.Errorf("%q is on line %d, want %d", field, got, want)
		}
	}
}
