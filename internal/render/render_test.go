package render

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/borescope/borescope/probes"
)

func TestValuesReadLikeGo(t *testing.T) {
	for text, want := range map[string]string{
		`{"kind":"string","value":""}`:                                                                                         `""`,
		`{"kind":"string","value":"ab","len":9,"truncated":true}`:                                                              `"ab"… (9 bytes)`,
		`{"kind":"slice","base64":"/wBh"}`:                                                                                     `"\xff\x00a"`,
		`{"kind":"slice","nil":true,"len":0}`:                                                                                  `nil`,
		`{"kind":"slice","len":0}`:                                                                                             `[]`,
		`{"kind":"slice","len":3,"truncated":true,"children":[{"value":"1"}]}`:                                                 `[1, … 2 more]`,
		`{"kind":"map","children":[{"key":{"kind":"string","value":"k"},"value":"1"}]}`:                                        `{"k": 1}`,
		`{"kind":"ptr","children":[{"kind":"struct","children":[{"name":"A","nil":true}]}]}`:                                   `&{A: nil}`,
		`{"kind":"ptr","cycle":true,"address":"0x10"}`:                                                                         `<cycle to 0x10>`,
		`{"kind":"int","value":"2","display":"Paid"}`:                                                                          `Paid (2)`,
		`{"kind":"chan","len":1,"cap":4,"closed":true}`:                                                                        `chan holding 1 of 4, closed`,
		`{"kind":"interface","children":[{"type":"*E","kind":"ptr","nil":true}]}`:                                              `(*E) nil`,
		`{"kind":"interface","display":"no","children":[{"type":"*E","kind":"ptr"}]}`:                                          `(*E) "no"`,
		`{"kind":"interface","display":"a: b","children":[{"type":"*F"}],"chain":[{"type":"*W","display":"b"},{"type":"*E"}]}`: "(*F) \"a: b\"\n    wraps (*W) \"b\"\n    wraps (*E)",
		`{"kind":"float64","unavailable":{"code":"float_register","reason":"why"}}`:                                            `<float register> why`,
		`{"kind":"string","value":"a=***","unavailable":{"code":"redacted","reason":"why"}}`:                                   `"a=***" <redacted> why`,
		`{"kind":"struct","children":[{"name":"A","unavailable":{"code":"unreadable","reason":"why"}}]}`:                       "{A: <unreadable>}\n  <unreadable> why",
		`{"kind":"int","unavailable":{"code":"unproven","reason":"why"},"initial":{"kind":"int","value":"7"}}`:                 "<unproven> initially 7\n  <unproven> why",
	} {
		v := probes.Value{Name: "v"}
		if err := json.Unmarshal([]byte(text), &v); err != nil {
			t.Fatal(err)
		}
		_, got, _ := strings.Cut(Style{Width: 80}.Snapshot(&probes.Snapshot{Args: []probes.Value{v}}, ""), "v = ")
		if got != want+"\n\n" {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
}

func TestWhatDoesNotFitIsFoldedWithOrWithoutColour(t *testing.T) {
	list := probes.Value{Name: "List", Kind: "slice"}
	for range 8 {
		list.Children = append(list.Children, probes.Value{Value: new("1000")})
	}
	s := &probes.Snapshot{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local), Function: "example.com/a.F[example.com/b.T]", File: "/src/a.go", Line: 4,
		Outcome: probes.Returned, ReturnLine: 9, DurationNS: 1_234_567,
		Results: []probes.Value{{Name: "r0", Type: "T", Kind: "struct", Children: []probes.Value{{Name: "N", Value: new("1")}, list}}},
	}
	const want = `03:04:05.000  a.F[example.com/b.T]  a.go:4  returned at line 9 after 1.23ms
→ r0 T = {
    N: 1,
    List: [
      1000, 1000, 1000, 1000, 1000,
      1000, 1000, 1000,
    ],
  }

`
	for _, color := range []bool{false, true} {
		got := Style{Width: 40, Color: color}.Snapshot(s, "")
		if plain := sgr.ReplaceAllString(got, ""); plain != want || (plain != got) != color {
			t.Errorf("with colour %v:\n%s", color, got)
		}
	}
}

var sgr = regexp.MustCompile("\x1b\\[[0-9]+m")

func FuzzNoFieldReachesTheTerminalRaw(f *testing.F) {
	for _, seed := range []string{"\x1b[2J", "\x1b]0;x\a", "a\nb\r", "\u009b\x7f", "\x9b\xff", "\u202e\u2028\U000e0041", "é 世界"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		write := func(text string) (screen, line string) {
			note := &probes.Note{Code: probes.Code(text), Reason: text}
			var values []probes.Value
			for _, kind := range []string{"string", "struct", "map", "ptr", "interface", "func"} {
				leaf := probes.Value{Name: text, Type: text, Kind: kind, Value: &text}
				values = append(values, leaf, probes.Value{Kind: kind, Display: text, Unavailable: note, Chain: []probes.Value{leaf}},
					probes.Value{Kind: kind, Children: []probes.Value{{Name: text, Type: text, Key: &leaf, Address: text}}})
			}
			frame := probes.Frame{Function: text, File: text}
			s := probes.Snapshot{Function: text, File: text, Line: 1, Outcome: probes.Outcome(text), TraceID: text, Watches: values, Message: text, Stack: []probes.Frame{frame, frame}}
			var b, j strings.Builder
			b.WriteString(Style{Width: 1 << 30, Stack: true}.Snapshot(&s, text))
			if Table(&b, [][]string{{text, text}}) != nil || JSON(&j, s, "") != nil {
				t.Fatal("could not write")
			}
			return b.String(), j.String()
		}
		screen, line := write("x" + text)
		clean, _ := write("x")
		if strings.ContainsFunc(screen+line, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) ||
			strings.Count(screen, "\n") != strings.Count(clean, "\n") || strings.Count(line, "\n") != 1 {
			t.Errorf("%q\n%q", screen, line)
		}
		var back probes.Snapshot
		if err := json.Unmarshal([]byte(line), &back); err != nil || back.Message != string([]rune("x"+text)) {
			t.Errorf("the JSON reads back as %q, %v", back.Message, err)
		}
	})
}
