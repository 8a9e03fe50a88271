// Package probefile reads probes from YAML or JSON, as people write and save them.
package probefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/borescope/borescope/probes"
)

// What one file may hold. Values count again wherever an alias repeats them.
const (
	MaxBytes  = 1 << 20
	MaxProbes = 1000
	maxValues = 200_000
	maxFields = 256 // of one object; the library compares every pair
)

// Probe is one of a file's probes.
type Probe struct {
	Fields map[string]any // as the API takes them; defaults are the server's to fill in
	lines  map[string]int
}

// Line returns the line of a field as the API names it, such as "limits.rate"
// or "watch[1]", or where the probe starts if it does not have that field.
func (p Probe) Line(field string) int { return cmp.Or(p.lines[field], p.lines[""]) }

// Read returns the probes of a file: one, a list, or a list under "probes",
// in each of any number of YAML documents or lines of JSON.
func Read(r io.Reader) ([]Probe, error) {
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(raw) > MaxBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes", MaxBytes)
	case !utf8.Valid(raw) || strings.Contains(string(raw), "\x00"):
		return nil, errors.New("it is not text in UTF-8; save it as that")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))
	text = asYAML(layout.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "\u00a0", " ") }))
	f := &file{json: startsAsJSON.MatchString(text)}
	for line := range strings.SplitSeq(text, "\n") {
		f.lines = append(f.lines, []rune(line))
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, f.explain(err)
		}
		if err := f.add(document.Content[0], true); err != nil {
			return nil, err
		}
	}
	if len(f.probes) == 0 {
		return nil, errors.New("it holds no probe")
	}
	return f.probes, nil
}

var (
	// layout is a line up to its value, where web pages and chat put no-break spaces.
	layout       = regexp.MustCompile(`(?m)^[-\t \x{a0}]*(?:"?[\w.-]+"?:[ \x{a0}]*)?`)
	startsAsJSON = regexp.MustCompile(`^(?:--- |\s)*[{\[/]`)
)

type file struct {
	json   bool     // so tabs may indent it
	lines  [][]rune // as YAML counts columns
	probes []Probe
	values int
	at     map[string]int // the lines of the fields of the probe that is being read
}

func (f *file) add(n *yaml.Node, top bool) error {
	n = target(n)
	if top && n.Kind == yaml.MappingNode && len(n.Content) == 2 && fieldName(n.Content[0].Value) == "probes" {
		n = target(n.Content[1])
	}
	switch {
	case isNull(n):
		return nil
	case top && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if err := f.add(item, false); err != nil {
				return err
			}
		}
		return nil
	case len(f.probes) == MaxProbes:
		return fmt.Errorf("it holds more than the limit of %d probes", MaxProbes)
	}
	f.at = map[string]int{"": n.Line}
	fields, err := f.object(n, reflect.TypeFor[probes.Spec](), "")
	f.probes = append(f.probes, Probe{fields, f.at})
	return err
}

var (
	jsonString    = `"(?:[^"\\\n]|\\.)*"`
	stringOrNote  = regexp.MustCompile(jsonString + `|//.*|/\*(?s:.*?)(?:\*/|\z)`)
	trailingComma = regexp.MustCompile(`,\s*([}\]])`)
)

// asYAML rewrites JSON, line for line, where YAML would read it otherwise: its
// strings may hold surrogates and what YAML takes for line breaks, and editors
// allow comments and trailing commas in it. Other text is returned as it is.
func asYAML(text string) string {
	rewrite := func(literal func(string) string) string {
		return stringOrNote.ReplaceAllStringFunc(text, func(match string) string {
			if match[0] != '"' {
				return strings.Repeat("\n", strings.Count(match, "\n"))
			}
			return literal(match)
		})
	}
	shape := strings.TrimSpace(trailingComma.ReplaceAllString(rewrite(func(string) string { return `""` }), "$1"))
	converted := strings.ReplaceAll(rewrite(func(literal string) string {
		var s string
		if json.Unmarshal([]byte(literal), &s) != nil {
			return literal
		}
		return strconv.QuoteToASCII(s)
	}), "\t", " ")
	if json.Valid([]byte(shape)) {
		return converted
	}
	for line := range strings.Lines(shape) {
		if line = strings.TrimSpace(line); line != "" && (line[0] != '{' || !json.Valid([]byte(line))) {
			return text
		}
	}
	return "--- " + strings.ReplaceAll(converted, "\n", "\n--- ")
}

var (
	needsQuotes = regexp.MustCompile(`(?i)^[\s-]*(?:when|log|function|function_pattern)\s*:\s+` +
		`(?:[!{\[*&%@` + "`" + `]|[^'"].*:\s|["'].*["']\s*[^\s#])`)
	tabbed      = regexp.MustCompile(`^ *\t\s*[^\s#]`)
	pastedSpace = regexp.MustCompile(`[:,]\x{a0}`)
	badEscape   = regexp.MustCompile(`unknown escape|escape code|hexdecimal number`) // as the library spells it
)

const backslashAdvice = `in double quotes a backslash starts an escape; write each as \\, or in a path as /`

// explain adds the likely cause to an error of syntax, whose line is often not the one at fault.
func (f *file) explain(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if badEscape.MatchString(text) {
		return fmt.Errorf("%s\n%s", text, backslashAdvice)
	}
	for i, runes := range f.lines {
		switch line := string(runes); {
		case !f.json && tabbed.MatchString(line):
			return fmt.Errorf("%s\nline %d is indented with a tab, and YAML takes spaces", text, i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%s\nline %d is a Markdown fence; remove it", text, i+1)
		case pastedSpace.MatchString(line):
			return fmt.Errorf("%s\nline %d has a no-break space where YAML takes a plain one", text, i+1)
		case needsQuotes.MatchString(line):
			return fmt.Errorf("%s\nline %d has characters that are special in YAML; put its value in single quotes", text, i+1)
		}
	}
	return errors.New(text)
}
