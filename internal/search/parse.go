// Package search picks snapshots by their values. The server uses it on what is
// stored and on live streams, and `tail` on what it prints.
//
// A search is typed, so it is lenient: it ignores letter case, and a name is the
// end of a path.
//
//	timeout Country=UK qty > 3 to.Name != "Ada Byron"
//
// A filter is made by a program from a value that it has, so it is exact: a whole
// path, == or !=, and a whole value.
//
//	to.Address.Country == "UK"
//
// A value that is missing, or was cut where it matters, is neither equal nor unequal to anything.
package search

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/borescope/borescope/probes"
)

// What one query may hold.
const (
	maxText  = 4096 // bytes of a search, or of a filter
	maxTerms = 32   // words of a search, and filters
)

// Query is what a snapshot must match. A nil Query matches all.
type Query struct {
	terms []term
}

// A term is a word to look for, or else a comparison.
type term struct {
	word

	path, operator string
	exact          bool // it is a filter
	// more are the plain words after an unquoted value, which may be the rest of it: Name=Ada Byron.
	more []word
}

// A word is text to look for within values or, if it was quoted, a whole value.
type word struct {
	text   string
	quoted bool
}

const (
	quotedText = `"(?:\\.|[^"\\])*"`
	pathText   = `(?:[\pL_][\pL\pN_]*(?:\([^()]*\))?|\[(?:` + quotedText + `|[^\]\s]*)\])` +
		`(?:\.[\pL\pN_]+|\[(?:` + quotedText + `|[^\]\s]*)\])*`
)

var (
	comparison = regexp.MustCompile(`^(` + pathText + `)\s*(==|!=|<=|>=|=|<|>)\s*`)
	nextWord   = regexp.MustCompile(`(?s)^(?:(` + quotedText + "|`[^`]*`|'[^']*')(?:\\s|&&|$)|(\\S+))")
	filterText = regexp.MustCompile(`(?s)^(.+) ([=!]=) (` + quotedText + `|[^\s"]+)$`)

	plainQuotes = strings.NewReplacer("“", `"`, "”", `"`, "\u00a0", " ", "\ufeff", "")
)

func refuse(field, format string, args ...any) error {
	return &probes.Refusal{Code: probes.Invalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// Parse reads a search and filters, all of which a snapshot must match. With none, the Query is nil.
func Parse(text string, filters []string) (*Query, error) {
	terms, err := parseSearch(text)
	if err != nil {
		return nil, err
	}
	if len(filters) > maxTerms {
		return nil, refuse("filter", "there are %d filters, and the limit is %d", len(filters), maxTerms)
	}
	for _, filter := range filters {
		if len(filter) > maxText {
			return nil, refuse("filter", "a filter has %d bytes, and the limit is %d", len(filter), maxText)
		}
		m := filterText.FindStringSubmatch(strings.TrimSpace(filter))
		if m == nil {
			return nil, refuse("filter",
				`the filter %.80q is not a path, == or != between spaces, and a value, as in to.Country == "UK"`, filter)
		}
		terms = append(terms, term{word: unquote(m[3]), path: m[1], operator: m[2], exact: true})
	}
	if len(terms) == 0 {
		return nil, nil
	}
	return &Query{terms}, nil
}

func parseSearch(text string) (terms []term, err error) {
	if len(text) > maxText {
		return nil, refuse("q", "the search has %d bytes, and the limit is %d", len(text), maxText)
	}
	rest := strings.TrimSpace(plainQuotes.Replace(text))
	open := false // the last term is a comparison whose value may go on
	for words := 1; rest != ""; words++ {
		if words > maxTerms {
			return nil, refuse("q", "a search may have up to %d words", maxTerms)
		}
		if after, ok := strings.CutPrefix(rest, "&&"); ok {
			rest, open = strings.TrimSpace(after), false
			continue
		}
		var t term
		if m := comparison.FindStringSubmatch(rest); m != nil {
			t.path, t.operator, rest = strings.ToLower(m[1]), m[2], rest[len(m[0]):]
			if rest == "" {
				return nil, refuse("q", `%.80s needs a value after it; an empty one is ""`, m[1]+m[2])
			}
		}
		if t.word, rest = cutWord(rest); t.text == "||" && !t.quoted {
			return nil, refuse("q", "a search cannot have ||: a snapshot must match all of it")
		}
		if open && t.path == "" && !t.quoted {
			if err := terms[len(terms)-1].extend(t.word); err != nil {
				return nil, err
			}
			continue
		}
		if err := t.check(); err != nil {
			return nil, err
		}
		terms, open = append(terms, t), t.path != "" && !t.quoted && !t.orders()
	}
	return terms, nil
}

// cutWord takes the first word of text, in lower case.
func cutWord(text string) (w word, rest string) {
	m := nextWord.FindStringSubmatch(text)
	if m == nil { // a space that \s does not know
		return word{text: text}, ""
	}
	if w = (word{text: m[2]}); m[1] != "" {
		w = unquote(m[1])
	}
	w.text = strings.ToLower(w.text)
	return w, strings.TrimSpace(text[len(m[1])+len(m[2]):])
}

// unquote takes JSON's escapes and Go's. A backslash that is neither stands for itself, as in "C:\data".
func unquote(text string) word {
	if !strings.ContainsRune("\"`'", rune(text[0])) || len(text) < 2 {
		return word{text: text}
	}
	w := word{text: text[1 : len(text)-1], quoted: true}
	if text[0] == '"' && json.Unmarshal([]byte(text), &w.text) != nil {
		if plain, err := strconv.Unquote(text); err == nil {
			w.text = plain
		}
	}
	return w
}

func (t *term) orders() bool { return strings.ContainsAny(t.operator, "<>") }

func (t *term) check() error {
	if t.orders() && number(t.text) == nil {
		return refuse("q", "%s compares with a number or a duration, and %.40q is neither", t.operator, t.text)
	}
	return nil
}

// extend takes a word that is either more of the value, or to be looked for by itself.
// With = a snapshot shows which was meant. With != it cannot.
func (t *term) extend(w word) error {
	if t.operator == "!=" {
		return refuse("q", `%.40q may or may not be part of the value: write %.80s != "%.40s %.40s", or put && before it`,
			w.text, t.path, t.text, w.text)
	}
	t.more = append(t.more, w)
	return nil
}
