//go:build delve

package opinion

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var (
	files = flag.String("files", `/src/(regexp/syntax|text/template/parse|go/scanner|go/parser)/`, "the source files whose lines are compared")
	show  = flag.Bool("show", false, "print the variables that only Delve reads, or on which the two differ")
)

// A stop is the first run of a line.
type stop struct {
	*locate.Site
	file   string
	line   int
	theirs []variable

	decoder *record.Decoder
	ours    []probes.Value
	taken   bool
}

func (s *stop) String() string { return fmt.Sprintf("%s:%d (%#x)", s.file, s.line, s.PC) }

// places returns one site of each line, by address.
func places(t *testing.T, build *direct.Build) map[uint64]*stop {
	stops, wanted := map[uint64]*stop{}, regexp.MustCompile(*files)
	locator := locate.New(build.Binary, build.Options.Source)
	for _, file := range build.Catalog.Files {
		if !wanted.MatchString(file) {
			continue
		}
		lines, err := locator.Candidates(file)
		must(t, err)
		for _, line := range lines {
			if sites, err := locator.Line(file, line, locate.AllCopies); err == nil && suitsDelve(t, build, sites[0]) {
				stops[sites[0].PC] = &stop{Site: sites[0], file: file, line: line}
			}
		}
	}
	return stops
}

// suitsDelve reports whether Delve, stopped at a site, is at its line and about to run it.
func suitsDelve(t *testing.T, build *direct.Build, site *locate.Site) bool {
	reading, err := site.Read(nil)
	must(t, err)
	frames := build.Binary.Frames(site.PC)
	inlined := len(frames) - len(site.Frames)
	return reading.Guard == reading.Pool.Const(1) && inlined >= 0 && slices.Equal(frames[inlined:], site.Frames)
}

// arm attaches a probe for one snapshot, at the stop's site alone. The call has begun, so keepers come too late.
func (s *stop) arm(t *testing.T, build *direct.Build, kernel *bpf.Runtime, pid int) (id uint32, ok bool) {
	limits := direct.Unlimited()
	limits.Depth, limits.Items = 2, 6
	planned, err := build.Compile(probes.Spec{File: s.file, Line: s.line, Limits: limits})
	if r, refused := errors.AsType[*probes.Refusal](err); refused && r.Code == probes.NoCodeOnLine {
		t.Logf("left out: %v", r)
		return 0, false
	}
	must(t, err)
	offset, err := build.Binary.FileOffset(s.PC)
	must(t, err)
	instance, err := kernel.Install(pid, build.File, &planned.Program, bpf.InstallOptions{
		Rate: 1e-6, Burst: 1, Skip: func(site vm.Site) bool { return site.Offset != offset },
	})
	must(t, err)
	must(t, instance.Arm())
	s.decoder = record.NewDecoder(&planned.Schema)
	return instance.ID(), true
}

// observe runs the program. Where Delve has stopped and read the variables, a
// probe takes its breakpoint's place, and fires as soon as the program goes on.
func observe(t *testing.T) (reached []*stop) {
	build := direct.Open(t, fixture.Build(t, "../../internal/gobin/testdata/workload"))
	build.Options.Redact, build.Options.Memo = &redact.Rules{}, new(plan.Memo)
	d := startDelve(t, build.Path)
	kernel, err := bpf.Load(bpf.Options{RingBytes: 128 << 20})
	must(t, err)
	defer kernel.Close()
	stops, pid, armed := places(t, build), d.pid(), map[uint32]*stop{}
	for pc := range stops {
		d.breakAt(pc)
	}
	for pc := d.next(); pc != 0; pc = d.next() {
		s := stops[pc]
		s.theirs = d.variables(len(build.Binary.Frames(pc)) - len(s.Frames))
		if id, ok := s.arm(t, build, kernel, pid); ok {
			armed[id], reached = s, append(reached, s)
		}
	}
	must(t, kernel.Flush())
	for {
		rec, err := kernel.Read()
		if errors.Is(err, bpf.ErrFlushed) {
			return reached
		}
		must(t, err)
		s := armed[rec.Instance]
		snapshot, err := s.decoder.Decode(rec.Data)
		must(t, err)
		s.ours, s.taken = slices.Concat(snapshot.Args, snapshot.Locals), true
	}
}

var (
	pieceWithoutPlace = regexp.MustCompile(`(\]|piece \w+) DW_OP_piece`)
	oneRegister       = regexp.MustCompile(`\] DW_OP_reg\S+ $`)
)

// onlyDelve says what Delve had to go on, for a variable that it shows and a probe does not.
func onlyDelve(ours probes.Value, theirs variable) string {
	switch several := slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Interface}, theirs.Kind); {
	case pieceWithoutPlace.MatchString(theirs.LocationExpr):
		return "only Delve, which fills a missing part with zeros"
	case several && oneRegister.MatchString(theirs.LocationExpr):
		return "only Delve, which reads several words from one register"
	case ours.Unavailable != nil && ours.Unavailable.Code == probes.FloatRegister:
		return "only Delve: a float in a register"
	}
	return "only Delve: a probe has no proof, or would need a keeper"
}

const (
	agree    = "both, and they agree"
	differ   = "both, and they differ on which value the variable has"
	inMemory = "values compared behind a pointer that both have"
)

// tally sorts the variables of a stop by who reads them.
//
// Delve follows the location lists, which can name a variable's earlier or later
// value, so e2e/truth is the judge of that. Behind one pointer the two read the
// same memory at the same moment, and there any difference is a fault.
func (s *stop) tally(t *testing.T, counts map[string]int) {
	for _, ours := range s.ours {
		theirs := variable{Unreadable: "not listed"}
		if i := slices.IndexFunc(s.theirs, func(v variable) bool { return v.Name == ours.Name }); i >= 0 {
			theirs = s.theirs[i]
		}
		var c comparison
		err := c.differ(ours, theirs)
		counts[inMemory] += c.equal
		kind := "neither"
		switch both := whole(ours) && theirs.whole(); {
		case err != nil && c.pointers > 0:
			t.Errorf("%s: %s%v", s, ours.Name, err)
			continue
		case both && err != nil && pieceWithoutPlace.MatchString(theirs.LocationExpr):
			kind = "both, and Delve fills a missing part with zeros"
		case both && err != nil:
			kind = differ
		case both:
			kind = agree
		case whole(ours):
			kind = "only a probe"
		case theirs.whole():
			kind = onlyDelve(ours, theirs)
		}
		if counts[kind]++; *show && theirs.whole() && kind != agree {
			fmt.Printf("%s: %s: %s is %s, and for Delve %+v\n", s, kind, ours.Name, direct.Render(ours), theirs)
		}
	}
}

func TestLineProbesAgreeWithDelve(t *testing.T) {
	stops, counts := observe(t), map[string]int{}
	for _, s := range stops {
		if !s.taken {
			t.Fatalf("%s: no snapshot", s)
		}
		s.tally(t, counts)
	}
	t.Logf("the variables at %d lines, by who reads them", len(stops))
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%6d  %s", counts[kind], kind)
	}
	if len(stops) < 1000 || counts[agree] < 2*len(stops) || counts[inMemory] < 10*len(stops) {
		t.Error("too little was compared")
	}
	if counts[differ] > counts[agree]/20 {
		t.Error("they differ on more variables than location lists get wrong")
	}
}
