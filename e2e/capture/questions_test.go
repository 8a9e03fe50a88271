package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func message(s *probes.Snapshot) string { return s.Message }

func TestErrorsIsAgreesWithGo(t *testing.T) {
	target := zoo(t)
	atEntry := target.Attach(probes.Spec{Function: "main.classify", Log: "{errors.Is(err, target)}"})
	want := target.Run("chains")
	same(t, each(atEntry.Snapshots, message), want)
}

func TestConditionsOnErrors(t *testing.T) {
	target := zoo(t)
	is := target.Attach(probes.Spec{Function: "main.classify", When: "errors.Is(result(0), io.EOF)", Log: "{r0.Error()}"})
	text := target.Attach(probes.Spec{Function: "main.classify", When: `strings.Contains(err.Error(), "read") && failed()`, Log: "{err} {target.(*custom).Code}"})
	target.Run("texts")
	settled(t, target, is, bpf.Counters{Hits: 6, Filtered: 2, Captured: 4})
	settled(t, target, text, bpf.Counters{Hits: 6, Filtered: 1, Unevaluated: 3, Captured: 2})
	same(t, each(is.Snapshots, message), []string{"read: EOF", "EOF", "own", "EOF"})
	same(t, each(text.Snapshots[:1], message), []string{"read: EOF <unreadable: target.(*custom): target does not hold a *main.custom>"})
}

func TestAtomicsAreLoaded(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{
		Function: "main.measure", When: `g.N.Load() < 0 && g.On.Load() && g.Any.Load() == "v"`,
		Log: "{g.N.Load()} {g.Off.Load()} {g.At.Load().Y} {g.Pair.(box[int]).V}",
	})
	target.Run("gauges")
	same(t, each(p.Snapshots, message), []string{"-4 false 2 8"})
}

func TestPartsOfGenericValuesHaveTheirRealTypes(t *testing.T) {
	target := zoo(t)
	parts := target.Attach(probes.Spec{Function: "table.put", Log: "{t.rows[k]} {t.last[1]} {more[0]} {more[0:]} {(*t).rows}"})
	asserted := target.Attach(probes.Spec{Function: "table.put", When: "v.(*node).N == any(r0).(*node).N", Log: "{t.rows[k].(*node).N}"})
	target.Run("tables")
	var want []string
	for _, v := range []string{"&{X:1 Y:2}", "&{N:3 Next:nil}"} {
		want = append(want, fmt.Sprintf("%s %[1]s %[1]s [%[1]s] map[k:%[1]s]", v))
	}
	same(t, each(parts.Snapshots, message), want)
	settled(t, target, asserted, bpf.Counters{Hits: 2, Unevaluated: 1, Captured: 1})
	same(t, each(asserted.Snapshots, message), []string{"3"})
}

func TestAClosureShowsItsCopies(t *testing.T) {
	target := zoo(t)
	inside := target.Attach(line(t, "questions.go", "copies are yet to be read"))
	call := target.Attach(probes.Spec{Function: inside.Plan.Captures[0].Frames[0].Function})
	target.Run("copies")
	got := each(slices.Concat(inside.Snapshots, call.Snapshots), variables("one", "secretKey"))
	if fixture.GoMinor() >= 23 { // before, DWARF does not say what else is in the closure's object
		same(t, got, slices.Repeat([]string{"one=[5 6 7] secretKey=<redacted>"}, 2))
	}
}

func TestAGenericFunctionsClosureHasRealTypes(t *testing.T) {
	target := zoo(t)
	inside := target.Attach(line(t, "questions.go", "in a generic closure"))
	p := target.Attach(probes.Spec{Function: "main.chooser.func1"})
	target.Run("chooser")
	if len(inside.Snapshots) != 1 {
		t.Errorf("%d snapshots of the line", len(inside.Snapshots))
	}
	if fixture.GoMinor() >= 23 {
		same(t, slices.Concat(each(p.Snapshots, call), each(p.Snapshots, variables("kept"))), []string{"given=&{X:3 Y:4} -> r0=&{X:1 Y:2}", "kept=&{X:1 Y:2}"})
	}
}

func TestFailedTakesAnyTypeOfError(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.validate", When: "failed()"})
	target.Run("validate")
	same(t, each(p.Snapshots, call), []string{"n=-2 -> r0=‹custom›"})
}

func TestAFunctionWithNoEntrySiteOffersOtherPlaces(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, "testdata/zoo", fixture.Flags("-gcflags=all=")))
	_, err := build.Compile(probes.Spec{Function: "main.reduce"})
	r, _ := errors.AsType[*probes.Refusal](err)
	if r == nil || r.Code != probes.UnsafeABI || len(r.Suggestions) < 2 {
		t.Fatalf("%#v", err)
	}
	if want := fmt.Sprint("questions.go:", line(t, "questions.go", "calls reduce").Line); !strings.HasSuffix(r.Suggestions[0], want) || !strings.Contains(r.Detail, want) {
		t.Errorf("%#v, want %s first", r, want)
	}
}

func TestAStrippedBuildHasItsTypesByName(t *testing.T) {
	target := direct.Open(t, fixture.Build(t, "testdata/zoo", fixture.Stripped())).Start(t)
	_, err := target.Compile(probes.Spec{Function: "node.name", When: "n.N == 4"})
	if r, _ := errors.AsType[*probes.Refusal](err); r == nil || r.Code != probes.NoDebugInfo || !strings.Contains(r.Detail, "receiver, p0, r0") {
		t.Errorf("%#v", err)
	}
	p := target.Attach(probes.Spec{Function: "ownWrapper.Unwrap", Log: "{receiver.err.(*fs.PathError).Op} {errors.Is(r0, receiver.err)}"})
	words := target.Attach(probes.Spec{Function: "main.total", When: "arg1[1] == 3", Log: "{arg0[1]}"})
	target.Run("lines")
	same(t, each(words.Snapshots, message), []string{"3"})
	target.Run("unwrap")
	same(t, each(p.Snapshots, message), []string{"open true"})
}
