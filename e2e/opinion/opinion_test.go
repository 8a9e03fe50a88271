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
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var (
	files = flag.String("files", `/src/(regexp/syntax|text/template/parse)/`, "the source files whose lines are compared")
	show  = flag.Bool("show", false, "print what Delve reads from the places that a probe does not trust")
)

// A stop is the first run of a line.
type stop struct {
	*locate.Site
	file   string
	line   int
	theirs []variable
	// One probe takes the debug info at its word, as Delve does. The other is as
	// users get it, and checks the debug info against the machine code.
	plain, checked reading
}

type reading struct {
	decoder   *record.Decoder
	variables []probes.Value
	taken     bool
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
			if sites, err := locator.Line(file, line, 1); err == nil {
				stops[sites[0].PC] = &stop{Site: sites[0], file: file, line: line}
			}
		}
	}
	return stops
}

// arm attaches a probe for one snapshot, at the stop's site alone.
func (s *stop) arm(t *testing.T, build *direct.Build, kernel *bpf.Runtime, pid int, r *reading) uint32 {
	limits := direct.Unlimited()
	limits.Depth, limits.Items = 2, 6
	build.Options.PlainSites = r == &s.plain
	planned, err := build.Compile(probes.Spec{File: s.file, Line: s.line, Limits: limits})
	must(t, err)
	offset, err := build.Binary.FileOffset(s.PC)
	must(t, err)
	instance, err := kernel.Install(pid, build.File, &planned.Program, bpf.InstallOptions{
		Rate: 1e-6, Burst: 1, Skip: func(site vm.Site) bool { return site.Offset != offset },
	})
	must(t, err)
	must(t, instance.Arm())
	r.decoder = record.NewDecoder(&planned.Schema)
	return instance.ID()
}

// observe runs the program. Where Delve has stopped and read the variables, a
// probe takes its breakpoint's place, and fires as soon as the program goes on.
func observe(t *testing.T) (reached []*stop) {
	build := direct.Open(t, fixture.Build(t, "../../internal/gobin/testdata/workload"))
	build.Options.Redact = &redact.Rules{}
	d := startDelve(t, build.Path)
	kernel, err := bpf.Load(bpf.Options{RingBytes: 128 << 20})
	must(t, err)
	defer kernel.Close()
	stops, pid, armed := places(t, build), d.pid(), map[uint32]*reading{}
	for pc := range stops {
		d.breakAt(pc)
	}
	for pc := d.next(); pc != 0; pc = d.next() {
		s := stops[pc]
		s.theirs, reached = d.variables(max(len(build.Binary.Frames(pc))-len(s.Frames), 0)), append(reached, s)
		for _, r := range []*reading{&s.plain, &s.checked} {
			armed[s.arm(t, build, kernel, pid, r)] = r
		}
	}
	must(t, kernel.Flush())
	for {
		rec, err := kernel.Read()
		if errors.Is(err, bpf.ErrFlushed) {
			return reached
		}
		must(t, err)
		r := armed[rec.Instance]
		snapshot, err := r.decoder.Decode(rec.Data)
		must(t, err)
		r.variables, r.taken = slices.Concat(snapshot.Args, snapshot.Locals), true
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
	return doubted
}

const (
	doubted = "only Delve: a place that a probe does not trust"
	differs = "both, and they differ"
)

// tally sorts the variables of a stop by who reads them, and returns the differences.
func (s *stop) tally(ours []probes.Value, counts map[string]int) (differences []string) {
	for _, o := range ours {
		var theirs variable
		if i := slices.IndexFunc(s.theirs, func(v variable) bool { return v.Name == o.Name }); i >= 0 {
			theirs = s.theirs[i]
		} else {
			theirs.Unreadable = "not listed"
		}
		var c comparison
		err := c.differ(o, theirs)
		counts["values compared within them"] += c.equal
		switch {
		case whole(o) && theirs.whole() && err != nil:
			counts[differs]++
			differences = append(differences, fmt.Sprintf("%s: %s%v, at %s", s, o.Name, err, theirs.LocationExpr))
		case whole(o) && theirs.whole():
			counts["both, and they agree"]++
		case whole(o):
			counts["only a probe"]++
		case theirs.whole():
			counts[onlyDelve(o, theirs)]++
			if onlyDelve(o, theirs) == doubted && *show {
				fmt.Printf("%s: %s is %s, and for Delve %+v\n", s, o.Name, direct.Render(o), theirs)
			}
		default:
			counts["neither"]++
		}
	}
	for _, v := range s.theirs {
		if !slices.ContainsFunc(ours, func(o probes.Value) bool { return o.Name == v.Name }) {
			differences = append(differences, fmt.Sprintf("%s: only Delve lists %s", s, v.Name))
		}
	}
	return differences
}

func TestLineProbesAgreeWithDelve(t *testing.T) {
	stops, plain, checked := observe(t), map[string]int{}, map[string]int{}
	for _, s := range stops {
		if !s.plain.taken || !s.checked.taken {
			t.Fatalf("%s: no snapshot", s)
		}
		for _, difference := range s.tally(s.plain.variables, plain) {
			t.Error(difference)
		}
		for _, difference := range s.tally(s.checked.variables, checked) {
			t.Log(difference) // e2e/truth is the judge of these
		}
	}
	t.Logf("the variables at %d lines, by who reads them: with the debug info as it is, and checked", len(stops))
	kinds := maps.Clone(plain)
	maps.Copy(kinds, checked)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t.Logf("%6d %6d  %s", plain[kind], checked[kind], kind)
	}
	if len(stops) < 1000 || plain["both, and they agree"] < 2*len(stops) {
		t.Error("too little was compared")
	}
}
