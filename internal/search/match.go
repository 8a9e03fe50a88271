package search

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
)

// Verdict is whether a snapshot matches. The least of its terms' verdicts is the whole query's.
type Verdict int

// A snapshot is Undecided when all that keeps it from matching is a value that is missing or cut.
const (
	No Verdict = iota
	Undecided
	Yes
)

func verdict(holds bool) Verdict {
	if holds {
		return Yes
	}
	return No
}

// Match tests a snapshot.
func (q *Query) Match(s *probes.Snapshot) Verdict {
	if q == nil {
		return Yes
	}
	all, result := contents{variables(s), facts(s), further(s)}, Yes
	for _, t := range q.terms {
		if result = min(result, t.match(&all)); result == No {
			break
		}
	}
	return result
}

// contents are a snapshot's values, each under its path.
type contents struct{ variables, facts, further []node }

func (t *term) match(c *contents) Verdict {
	if t.path == "" {
		return verdict(c.has(t.word))
	}
	named := t.pick(c.variables)
	if len(named) == 0 {
		named = t.pick(c.facts)
	}
	if len(named) == 0 {
		named = t.pick(c.further)
	}
	switch {
	case len(named) == 0 && t.operator == "=" && c.hasAll(append([]word{{text: t.path + "=" + t.text}}, t.more...)):
		return Yes // it was text, as in a URL's query
	case len(named) == 0:
		return Undecided
	case t.orders():
		return best(named, t.order)
	case t.operator == "!=":
		return Yes - best(named, func(v *probes.Value) Verdict { return t.equals(v, t.word) })
	}
	result, value := No, t.word
	for rest := t.more; ; rest = rest[1:] {
		if c.hasAll(rest) {
			result = max(result, best(named, func(v *probes.Value) Verdict { return t.equals(v, value) }))
		}
		if len(rest) == 0 {
			return result
		}
		value.text += " " + rest[0].text
	}
}

func best(values []*probes.Value, test func(*probes.Value) Verdict) Verdict {
	result := No
	for _, v := range values {
		result = max(result, test(v))
	}
	return result
}

// pick returns the values that a comparison names.
func (t *term) pick(nodes []node) (values []*probes.Value) {
	for _, n := range nodes {
		if t.exact && n.path == t.path || !t.exact && endsWith(strings.ToLower(n.path), t.path) {
			values = append(values, n.value)
		}
	}
	return values
}

// endsWith reports whether a path ends with these whole steps.
func endsWith(path, steps string) bool {
	before, ok := strings.CutSuffix(path, steps)
	return ok && (before == "" || strings.HasSuffix(before, ".") || strings.HasPrefix(steps, "["))
}

func (t *term) equals(v *probes.Value, wanted word) Verdict {
	isNil := wanted.text == "nil" && !wanted.quoted
	result, read := No, false
	for ; v != nil; v = inner(v) {
		if v.Nil {
			return verdict(isNil)
		}
		for _, text := range texts(v) {
			if read = true; !t.exact {
				text = strings.ToLower(text)
			}
			switch {
			case isNil:
			case v.Unavailable != nil && v.Display == "": // some of it is redacted
				result = max(result, Undecided)
			case v.Truncated && strings.HasPrefix(wanted.text, text) && len(wanted.text) > len(text):
				result = max(result, Undecided)
			case !v.Truncated && (text == wanted.text || isNumeric(v) && sameNumber(text, wanted.text)):
				return Yes
			}
		}
		// A pointer that was not followed is still known not to be nil.
		unread := v.Unavailable != nil && (!isNil || v.Address == "") || !isNil && (v.Base64 != "" || v.Cycle)
		if unread && !read {
			return Undecided
		}
		if isNil && v.Kind != "interface" {
			break
		}
	}
	return result
}

func (t *term) order(v *probes.Value) Verdict {
	for inner(v) != nil {
		v = inner(v)
	}
	if v.Unavailable != nil {
		return Undecided
	}
	if v.Value == nil || !isNumeric(v) || number(*v.Value) == nil {
		return No
	}
	sign := number(*v.Value).Cmp(number(t.text))
	return verdict(sign < 0 && t.operator[0] == '<' || sign > 0 && t.operator[0] == '>' || sign == 0 && len(t.operator) == 2)
}

func isNumeric(v *probes.Value) bool {
	return strings.HasPrefix(v.Kind, "float") || strings.HasPrefix(v.Kind, "uint") ||
		strings.HasPrefix(v.Kind, "int") && v.Kind != "interface"
}

func sameNumber(a, b string) bool {
	x, y := number(a), number(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

// number reads a number exactly enough for any int64 or uint64, or a duration as its nanoseconds. It is nil for other text.
func number(text string) *big.Float {
	const bits, longest = 128, 64
	if d, err := time.ParseDuration(text); err == nil {
		return new(big.Float).SetInt64(int64(d))
	}
	if len(text) > longest {
		return nil
	}
	n, _, _ := big.ParseFloat(text, 10, bits, big.ToNearestEven) // nil with an error
	return n
}

func (c *contents) hasAll(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return !c.has(w) })
}

func (c *contents) has(w word) bool {
	holds := func(n node) bool { return !n.unseen && w.isIn(n.value) }
	return slices.ContainsFunc(c.variables, holds) || slices.ContainsFunc(c.facts, holds) || slices.ContainsFunc(c.further, holds)
}

func (w word) isIn(v *probes.Value) bool {
	if v.Nil && w.text == "nil" && !w.quoted || v.Key != nil && w.isIn(v.Key) {
		return true
	}
	for _, text := range texts(v) {
		text = strings.ToLower(text)
		if w.quoted && text == w.text && !v.Truncated || !w.quoted && strings.Contains(text, w.text) {
			return true
		}
	}
	return inner(v) != nil && w.isIn(inner(v))
}
