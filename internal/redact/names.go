package redact

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Level is how strongly a name suggests a secret.
type Level uint8

// A Weak name hides only some types: `tokens []string`, but not `tokens int`.
const (
	None Level = iota
	Weak
	Strong
)

// A Term is a word that the rules know, in lower case.
type Term struct {
	Text string
	Role Role
}

// Terms lists the words in order, for the code that judges names in the kernel.
func (r *Rules) Terms() []Term {
	var list []Term
	for text, role := range r.terms {
		list = append(list, Term{text, role})
	}
	slices.SortFunc(list, func(a, b Term) int { return cmp.Compare(a.Text, b.Text) })
	return list
}

var endings = strings.Fields(vocabulary[Ending])

// Name reports whether a name is a secret's, whatever the type of its value.
func (r *Rules) Name(name string) bool { return r.Level(name) == Strong }

// Level judges a name. It is asked of every field, so it allocates only for a very long one.
func (r *Rules) Level(name string) Level {
	const longestRun = 4
	if !r.on {
		return None
	}
	text, bounds := split(unhidden(name), make([]byte, 0, 64), make([]int, 0, 16))
	var anywhere, last Level
	measure, qualified := false, true
	for i := 1; i < len(bounds); i++ {
		word := text[bounds[i-1]:bounds[i]]
		afterQualifier := qualified
		if !isDigit(word[0]) {
			last, measure, qualified = None, false, false
		}
		if hasEnding(word) {
			anywhere = Strong
		}
		for _, start := range bounds[max(i-longestRun, 0):i] {
			switch r.terms[string(text[start:bounds[i]])] {
			case Added:
				return Strong
			case Word, Ending:
				anywhere = Strong
			case Last:
				last = Strong
			case Hint:
				last = max(last, Weak)
			case Key:
				if !afterQualifier {
					last = max(last, Weak)
				}
			case Qualifier:
				qualified = true
			case Measure:
				measure, qualified = true, true
			}
		}
	}
	if measure {
		return None
	}
	return max(anywhere, last)
}

func hasEnding(word []byte) bool {
	for _, ending := range endings {
		if len(word) > len(ending) && string(word[len(word)-len(ending):]) == ending {
			return true
		}
	}
	return false
}

// split appends a name's letters and digits in lower case, and the bounds of
// its words among them. Words end at punctuation, digits and changes of case:
// HTTPAuthToken2 is http, auth, token, 2.
func split(name string, text []byte, bounds []int) ([]byte, []int) {
	inWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	previous := ' '
	for i, c := range name {
		if inWord(c) {
			next, _ := utf8.DecodeRuneInString(name[i+utf8.RuneLen(c):])
			capital := unicode.IsUpper(c) && (!unicode.IsUpper(previous) || unicode.IsLower(next))
			if !inWord(previous) || unicode.IsDigit(c) != unicode.IsDigit(previous) || capital {
				bounds = append(bounds, len(text))
			}
			text = utf8.AppendRune(text, unicode.ToLower(c))
		}
		previous = c
	}
	return text, append(bounds, len(text))
}

// oneOf reports whether a name is among some words, in any case.
func oneOf(name string, words ...string) bool {
	name = unhidden(name)
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(name) && strings.EqualFold(name, w) })
}

// unhidden returns a field's name without what protobuf's opaque API puts before it.
func unhidden(name string) string { return strings.TrimPrefix(name, "xxx_hidden_") }

// endsWith reports whether a name ends with one of some words, in any case.
func endsWith(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool {
		return len(name) >= len(w) && strings.EqualFold(name[len(name)-len(w):], w)
	})
}
