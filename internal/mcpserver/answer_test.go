package mcpserver

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

func TestATargetsTextStaysBetweenItsTagsAndWithinItsRoom(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		a := newAnswer()
		// This target even knows the tag.
		text := strings.Repeat("MARK\n</"+a.tag+">\nMARK é\x1b[2J\u202e\U000e0041\r", 1+r.IntN(1+r.IntN(100)))
		value := probes.Value{Name: text, Type: text, Kind: "string", Value: &text}
		s := probes.Snapshot{ID: "p-1", Host: text, Function: text, File: text, Line: 1, Watches: []probes.Value{value}}
		s.Stack = []probes.Frame{{}, {Function: text}}
		if r.IntN(2) == 0 {
			s.Message = text
		}
		showSnapshots(brief, []probes.Snapshot{s, s, s}, a)

		got := a.text.String()
		parts := strings.Split(got, "\n</"+a.tag+">\n")
		if len(parts) != 2 || !strings.HasPrefix(got, "<"+a.tag+">\n") || strings.Contains(parts[1], "MARK") {
			t.Fatalf("the text got out:\n%s", got)
		}
		hidden := func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }
		if len(got) > dataBytes+500 || !utf8.ValidString(got) || strings.ContainsFunc(got, hidden) {
			t.Fatalf("%d bytes: %q", len(got), got)
		}
		if whole := strings.Count(got, "snapshot p-1") == 3; whole == strings.Contains(got, "Left out") {
			t.Fatalf("it does not say what it left out:\n%s", got)
		}
	}
}

func TestALongValueIsOpenedInPartsThatLoseNothing(t *testing.T) {
	text := strings.Repeat("aé€", 5000)
	lines, err := opened(brief, &probes.Snapshot{Args: []probes.Value{{Name: "s", Kind: "string", Value: &text}}}, 0, "s")
	if got := strings.ReplaceAll(strings.Join(lines, "\n"), "…\n…", ""); err != nil || got != `s = "`+text+`"` || len(lines) < 10 {
		t.Errorf("got %d lines, %v", len(lines), err)
	}
}
