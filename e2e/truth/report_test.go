package truth

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

var reports = flag.String("reports", filepath.Join(fixture.CacheDir(), "truth"), "the folder for each fault, and the reasons for what is missing")

// kinds are those of source: the build's own, none, and an edited copy with the same lines.
var kinds = []string{"with", "without", "wrong"}

// A share is a part of a whole.
type share struct{ part, whole float64 }

func (s *share) add(counts bool, weight float64) {
	if s.whole += weight; counts {
		s.part += weight
	}
}

func (s share) String() string {
	return fmt.Sprintf("%.1f%% of %.0f", 100*s.part/max(s.whole, 1), s.whole)
}

// A histogram counts reasons, and keeps a few examples of each.
type histogram map[string]*bar

type bar struct {
	weight   float64
	examples []string
}

var particulars = regexp.MustCompile("[^ ]+\\.go:[0-9]+|[0-9]+|`[^`]*`")

func (h histogram) add(reason, example string, weight float64) {
	reason = particulars.ReplaceAllString(reason, "_")
	if _, name, ok := strings.Cut(example, " "); ok && name != "a" {
		reason = strings.ReplaceAll(reason, " "+name+" ", " _ ")
	}
	if h[reason] == nil {
		h[reason] = new(bar)
	}
	b := h[reason]
	if b.weight += weight; len(b.examples) == 0 || b.examples[len(b.examples)-1] != example {
		b.examples = append(b.examples, example)
	}
}

func (h histogram) write(w io.Writer, title string) {
	fmt.Fprintf(w, "\n## %s\n", title)
	for _, reason := range slices.SortedFunc(maps.Keys(h), func(a, b string) int { return cmp.Compare(h[b].weight, h[a].weight) }) {
		fmt.Fprintf(w, "%7.0f %s\n", h[reason].weight, reason)
		const most = 12 // spread over all, so that they are not of one function
		for spread := range slices.Chunk(h[reason].examples, 1+len(h[reason].examples)/most) {
			fmt.Fprintf(w, "          %s\n", spread[0])
		}
	}
}

// A score is the results with one kind of source. A variable counts once at
// each line, and is read by the share of the compared hits that read it.
type score struct {
	kind                                             string
	wrongValues, wrongCounts, wrongReturns, unsteady []string
	hidden                                           map[string]bool
	shown, counted                                   int

	read, readOrInitial, errors, probed, probedRan, stepped, returnLines share
	readByPackage                                                        map[string]*share

	costs, traps                    []float64 // for each hit, by line
	missing, missingErrors, refused histogram
	planning                        time.Duration
}

func (s *score) of(pkg string) *share {
	if s.readByPackage[pkg] == nil {
		s.readByPackage[pkg] = new(share)
	}
	return s.readByPackage[pkg]
}

func median(list []float64) float64 {
	if len(list) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(list))[len(list)/2]
}

func (s *score) rows() [][2]string {
	return [][2]string{
		{"wrong values", fmt.Sprint(len(s.wrongValues), " of ", s.shown)},
		{"  initial values of a hidden namesake", fmt.Sprint(len(s.hidden))},
		{"lines whose hits are not their runs", fmt.Sprint(len(s.wrongCounts), " of ", s.counted)},
		{"functions with a wrong return line", fmt.Sprint(len(s.wrongReturns))},
		{"variables in scope that are read", s.read.String()},
		{"  or have an initial value", s.readOrInitial.String()},
		{"err in the branch that tests it", s.errors.String()},
		{"statements that can be probed", s.probed.String()},
		{"  of those that ran", s.probedRan.String()},
		{"median cost of a hit", fmt.Sprintf("%.1f µs, %.1f traps", median(s.costs), median(s.traps))},
		{"  lines with a stepped trap", s.stepped.String()},
		{"returns that have a line", s.returnLines.String()},
		{"lines too unsteady to judge", fmt.Sprint(len(s.unsteady))},
		{"planning", s.planning.Round(time.Millisecond).String()},
	}
}

func (s *score) write(w io.Writer) {
	for i, list := range [][]string{s.wrongValues, s.wrongCounts, s.wrongReturns, s.unsteady} {
		title := []string{"wrong values", "wrong counts", "wrong return lines", "unsteady lines"}[i]
		fmt.Fprintf(w, "\n## %s\n%s\n", title, strings.Join(list, "\n"))
	}
	s.missing.write(w, "missing variables")
	s.missingErrors.write(w, "missing errors")
	s.refused.write(w, "refused lines")
	fmt.Fprintln(w, "\n## read, by package")
	for _, pkg := range slices.Sorted(maps.Keys(s.readByPackage)) {
		fmt.Fprintln(w, pkg, *s.readByPackage[pkg])
	}
}

// A report gathers scores until its test ends. It then logs the table, writes
// the details to files, and fails the test on any fault.
type report struct {
	name   string
	scores map[string]*score
}

func newReport(t *testing.T, name string) *report {
	r := &report{name, map[string]*score{}}
	t.Cleanup(func() { r.finish(t) })
	return r
}

func (r *report) score(kind string) *score {
	if r.scores[kind] == nil {
		r.scores[kind] = &score{kind: kind, hidden: map[string]bool{}, readByPackage: map[string]*share{}, missing: histogram{}, missingErrors: histogram{}, refused: histogram{}}
	}
	return r.scores[kind]
}

func (r *report) finish(t *testing.T) {
	if len(r.scores) == 0 {
		return
	}
	fixture.Must(t, os.MkdirAll(*reports, 0o755))
	lines := []string{r.name}
	for _, row := range new(score).rows() {
		lines = append(lines, row[0])
	}
	for _, kind := range kinds {
		s := r.scores[kind]
		if s == nil {
			continue
		}
		lines[0] += "\t" + kind + " source"
		for i, row := range s.rows() {
			lines[1+i] += "\t" + row[1]
		}
		var details strings.Builder
		s.write(&details)
		fixture.Must(t, os.WriteFile(filepath.Join(*reports, r.name+"-"+kind+".txt"), []byte(details.String()), 0o644))
		r.check(t, kind, s)
	}
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 3, ' ', 0)
	fmt.Fprintln(columns, strings.Join(lines, "\n"))
	fixture.Must(t, columns.Flush())
	t.Logf("details are in %s\n%s", filepath.Join(*reports, r.name+"-*.txt"), &table)
}

func (r *report) check(t *testing.T, kind string, s *score) {
	if s.counted == 0 || s.shown == 0 && *only == "" {
		t.Errorf("%s source: nothing was compared", kind)
	}
	if faults := slices.Concat(s.wrongValues, s.wrongCounts, s.wrongReturns); len(faults) > 0 {
		t.Errorf("%s source: %d faults, among them\n%s", kind, len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}
