// Package render writes snapshots and probes for a terminal. All that came
// from a target, a user or a server passes through Text or JSON on its way.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text escapes, as Go would, whatever a terminal would act on: control
// characters, and the invisible marks that reorder or hide text.
func Text(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// JSON writes a value and a newline; with no indent, it is one line. It also
// escapes what encoding/json leaves raw: DEL, the C1 controls and invisible marks.
func JSON(w io.Writer, value any, indent string) error {
	var plain bytes.Buffer
	e := json.NewEncoder(&plain)
	e.SetEscapeHTML(false)
	e.SetIndent("", indent)
	if err := e.Encode(value); err != nil {
		return err
	}
	safe := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if r < unicode.MaxASCII || unicode.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	_, err := w.Write(safe)
	return err
}

// Table writes rows in columns.
func Table(w io.Writer, rows [][]string) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Text(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // Flush reports it
	}
	return columns.Flush()
}

// Style is how a terminal is written to.
type Style struct {
	Color bool
	Width int  // that values are folded to
	Brief bool // each variable on one line, as the function Brief has it
	Stack bool // every frame, in place of the nearest callers
	// Source, if set, returns the text of a file of a build, or "". A recording is listed with it.
	Source func(build, file string) string
}

// A Hue is an SGR parameter. These are of the basic sixteen, which follow the terminal's theme.
type Hue string

// The hues in use.
const (
	Plain   Hue = ""
	Bold    Hue = "1"
	Dim     Hue = "2"
	Red     Hue = "31"
	Green   Hue = "32"
	Yellow  Hue = "33"
	Magenta Hue = "35"
	Cyan    Hue = "36"
)

// Paint escapes text and colours it.
func (s Style) Paint(hue Hue, text string) string { return s.span(hue, text).text }

// A span is text that is ready for the terminal, with the columns that it takes.
type span struct {
	text  string
	width int
}

func (s Style) span(hue Hue, text string) span {
	text = Text(text)
	width := utf8.RuneCountInString(text)
	if s.Color && hue != Plain && text != "" {
		text = "\x1b[" + string(hue) + "m" + text + "\x1b[0m"
	}
	return span{text, width}
}

func join(spans ...span) (all span) {
	for _, s := range spans {
		all = span{all.text + s.text, all.width + s.width}
	}
	return all
}

// Count is a number with its noun, which takes an s.
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
