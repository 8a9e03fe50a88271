package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A section is a part of the report.
type section string

const (
	work     section = "work"
	skipped  section = "skipped"
	values   section = "values"
	oddities section = "oddities"
	faults   section = "faults" // any one fails the test
)

const (
	changedVerdict = "tests that ended otherwise than without probes"
	plannerFailure = "planner failures"
	attachFailure  = "attach failures"
	decoderFailure = "decoder errors and panics"
	wrongCount     = "counts that do not add up"
	unpairedCall   = "calls that never paired"
)

// A tally is a report in the making. It is not safe for concurrent use.
type tally struct{ rows map[section]map[string]*row }

type row struct {
	count    int
	examples []string
}

func newTally() *tally {
	t := &tally{rows: map[section]map[string]*row{}}
	for _, fault := range []string{changedVerdict, plannerFailure, attachFailure, decoderFailure, wrongCount, unpairedCall} {
		t.add(faults, fault, 0)
	}
	return t
}

func (t *tally) add(s section, what string, n int) *row {
	if t.rows[s] == nil {
		t.rows[s] = map[string]*row{}
	}
	if t.rows[s][what] == nil {
		t.rows[s][what] = &row{}
	}
	r := t.rows[s][what]
	r.count += n
	return r
}

// note counts one, and keeps where it was, unless that place has an example already.
func (t *tally) note(s section, what, example string) {
	r := t.add(s, what, 1)
	place, _, _ := strings.Cut(example, ": ")
	if len(r.examples) < *examples && !slices.ContainsFunc(r.examples, func(e string) bool { return strings.HasPrefix(e, place) }) {
		r.examples = append(r.examples, example)
	}
}

// merge adds another's counts, without its examples.
func (t *tally) merge(other *tally) {
	for s, rows := range other.rows {
		for what, r := range rows {
			t.add(s, what, r.count)
		}
	}
}

func (t *tally) sum(s section) (n int) {
	for _, r := range t.rows[s] {
		n += r.count
	}
	return n
}

func (t *tally) faulty() bool { return t.sum(faults) > 0 }

func (t *tally) String() string { return t.sections(work, skipped, values, oddities, faults) }

func (t *tally) sections(which ...section) string {
	var b strings.Builder
	for _, s := range which {
		rows := t.rows[s]
		fmt.Fprintf(&b, "%s\n", s)
		for _, what := range slices.SortedFunc(maps.Keys(rows), func(x, y string) int {
			return cmp.Or(cmp.Compare(rows[y].count, rows[x].count), cmp.Compare(x, y))
		}) {
			fmt.Fprintf(&b, "%11d  ", rows[what].count)
			if s == values {
				fmt.Fprintf(&b, "%7.3f%%  ", 100*float64(rows[what].count)/float64(t.sum(s)))
			}
			fmt.Fprintln(&b, what)
			for _, example := range rows[what].examples {
				fmt.Fprintf(&b, "%15s%s\n", "", example)
			}
		}
	}
	return b.String()
}
