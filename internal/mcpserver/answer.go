package mcpserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

const (
	dataBytes     = 5000 // of the target's text in one answer
	lineBytes     = 2000 // a longer line goes on in the next
	sentenceBytes = 600
)

// An answer is our own sentences, and the target's text between tags. The tags'
// name is random, so no text that the target has prepared can close them.
type answer struct {
	text strings.Builder
	tag  string
	room int
}

func newAnswer() *answer {
	return &answer{tag: "target-data-" + strings.ToLower(rand.Text()[:8]), room: dataBytes}
}

// say adds one line of our own.
func (a *answer) say(format string, args ...any) {
	text := render.Text(fmt.Sprintf(format, args...))
	if len(text) > sentenceBytes {
		text = strings.ToValidUTF8(text[:sentenceBytes], "") + "…"
	}
	a.text.WriteString(text + "\n")
}

// data adds as many of the target's lines as there is room for, and returns how many it left out.
func (a *answer) data(lines []string) (left int) {
	shown := 0
	for ; shown < len(lines) && len(lines[shown]) < a.room; shown++ {
		a.room -= len(lines[shown]) + 1
	}
	if shown > 0 {
		fmt.Fprintf(&a.text, "<%s>\n%s\n</%[1]s>\n", a.tag, strings.Join(lines[:shown], "\n"))
	}
	return len(lines) - shown
}

// fits reports whether data would leave none of the lines out.
func (a *answer) fits(lines []string) bool { return len(strings.Join(lines, "\n")) < a.room }

// linef makes one line of data from text that is not yet escaped.
func linef(format string, args ...any) string {
	return split(render.Text(fmt.Sprintf(format, args...)))[0]
}

// split cuts what package render wrote into lines that each fit an answer.
func split(text string) (lines []string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		for len(line) > lineBytes {
			end := lineBytes
			for !utf8.RuneStart(line[end]) {
				end--
			}
			lines, line = append(lines, line[:end]+"…"), "…"+line[end:]
		}
		lines = append(lines, line)
	}
	return lines
}

func refusal(err error) *answer {
	a := newAnswer()
	r, refused := errors.AsType[*probes.Refusal](err)
	if !refused {
		a.say("%v", err)
		return a
	}
	a.say("Refused (%s): %s", r.Code, r.Detail)
	if len(r.Suggestions) > 0 {
		a.say("Suggestions:")
		var lines []string
		for _, suggestion := range r.Suggestions {
			lines = append(lines, linef("%s", suggestion))
		}
		a.data(lines)
	}
	return a
}
