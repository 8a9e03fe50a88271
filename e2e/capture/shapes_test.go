package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func line(t *testing.T, file, marker string, watch ...string) probes.Spec {
	t.Helper()
	return probes.Spec{File: "zoo/" + file, Line: fixture.Line(t, "testdata/zoo/"+file, marker), Watch: watch}
}

// variables writes the named arguments and locals of a snapshot.
func variables(names ...string) func(*probes.Snapshot) string {
	return func(s *probes.Snapshot) string {
		all := slices.Concat(s.Args, s.Locals)
		var picked []probes.Value
		for _, name := range names {
			if i := slices.IndexFunc(all, func(v probes.Value) bool { return v.Name == name }); i >= 0 {
				picked = append(picked, all[i])
			}
		}
		return direct.RenderAll(picked)
	}
}

func TestGenericsShowTheirRealTypes(t *testing.T) {
	target := zoo(t)
	function, method := target.Attach(probes.Spec{Function: "main.first"}), target.Attach(probes.Spec{Function: "stack.push"})
	inside := target.Attach(line(t, "shapes.go", "first has a list"))
	target.Run("generics")
	typed := func(s *probes.Snapshot) string { return s.Args[0].Type + " " + s.Results[0].Type + ": " + call(s) }
	same(t, each(function.Snapshots, typed), []string{
		"[]int int: list=[4] fallback=0 -> r0=4",
		`[]string string: list=nil fallback="none" -> r0="none"`,
		"[]*main.point *main.point: list=[&{X:1 Y:2}] fallback=nil -> r0=&{X:1 Y:2}",
		"[]*main.node *main.node: list=[&{N:3 Next:nil}] fallback=nil -> r0=&{N:3 Next:nil}",
	})
	same(t, each(method.Snapshots, typed), []string{
		"*main.stack[*main.point] int: s=&{items:nil} v=&{X:5 Y:6} -> r0=1",
		"*main.stack[main.status] int: s=&{items:nil} v=‹statusPaid› -> r0=1",
	})
	same(t, each(inside.Snapshots, variables("list")), []string{"list=[4]", "list=[&{X:1 Y:2}]", "list=[&{N:3 Next:nil}]"})
}

func TestClosuresAndTheirCapturedVariables(t *testing.T) {
	target := zoo(t)
	added := target.Attach(line(t, "shapes.go", "adder has added"))
	closure := target.Attach(probes.Spec{Function: added.Plan.Captures[0].Frames[0].Function})
	deferred, spawned := target.Attach(line(t, "shapes.go", "deferred")), target.Attach(line(t, "shapes.go", "spawned"))
	target.Run("closures")
	same(t, each(closure.Snapshots, call), []string{"n=1 -> r0=102", "n=5 -> r0=112"})
	same(t, each(spawned.Snapshots, variables("k")), []string{"k=8"})
	if len(deferred.Snapshots) != 1 || len(added.Snapshots) != 2 || spawned.Snapshots[0].Goroutine == deferred.Snapshots[0].Goroutine {
		t.Errorf("%d deferred and %d added", len(deferred.Snapshots), len(added.Snapshots))
	}
	if fixture.GoMinor() >= 23 { // before, DWARF does not say where in its object a closure has them
		same(t, each(closure.Snapshots, variables("total", "step")), []string{"total=100 step=2", "total=102 step=2"})
		same(t, each(added.Snapshots, variables("total", "step")), []string{"total=102 step=2", "total=112 step=2"})
		same(t, each(deferred.Snapshots, variables("n")), []string{"n=7"})

		body := target.Attach(line(t, "iterators.go", "in the range body"))
		target.Run("iterators")
		same(t, each(body.Snapshots, variables("i", "sum")), []string{"i=0 sum=0", "i=1 sum=0", "i=2 sum=1"})
	}
}

func TestMethodsAreHitOnceThroughAnyWrapper(t *testing.T) {
	target := zoo(t)
	value, pointer := target.Attach(probes.Spec{Function: "main.base.name"}), target.Attach(probes.Spec{Function: "node.name"})
	wrapper := target.Attach(probes.Spec{Function: "main.(*holder).name"})
	target.Run("wrappers")
	same(t, each(value.Snapshots, call), []string{`b={ID:1} prefix="v:" -> r0="v:base"`, `b={ID:2} prefix="i:" -> r0="i:base"`, `b={ID:3} prefix="i:" -> r0="i:base"`})
	same(t, each(pointer.Snapshots, call), []string{`n=&{N:4 Next:nil} prefix="i:" -> r0="i:node"`, `n=&{N:5 Next:nil} prefix="i:" -> r0="i:node"`})
	same(t, each(wrapper.Snapshots, func(s *probes.Snapshot) string { return direct.RenderAll(s.Results) }), []string{`r0="i:node"`})
	if caller := value.Snapshots[1].Stack[1].Function; caller != "main.viaInterface" {
		t.Errorf("called from %s", caller)
	}
}

func TestInlinedCopies(t *testing.T) {
	target := direct.Open(t, fixture.Build(t, "testdata/zoo", fixture.Flags("-gcflags=all="))).Start(t) // whatever the variant, with inlining
	_, err := target.Compile(probes.Spec{Function: "main.clamp"})
	if r, _ := errors.AsType[*probes.Refusal](err); r == nil || r.Code != probes.Inlined {
		t.Fatalf("without allow: %v", err)
	}
	entries := target.Attach(probes.Spec{Function: "main.clamp", Allow: []probes.Code{probes.Inlined}})
	lines := target.Attach(line(t, "shapes.go", "clamp compares"))
	target.Run("inlined")
	for _, p := range []*direct.Probe{entries, lines} {
		same(t, each(p.Snapshots, variables("v")), []string{"v=15", "v=5"})
		top, caller := p.Snapshots[0].Stack[0], p.Snapshots[0].Stack[1]
		if top.Function != "main.clamp" || !top.Inlined || caller.Function != "main.clampBoth" || caller.Inlined || caller.Line != line(t, "shapes.go", "both clamped").Line {
			t.Errorf("stack %+v", p.Snapshots[0].Stack)
		}
	}
}

func TestLineHasLocalsAsTheyAreBeforeItRuns(t *testing.T) {
	target := zoo(t)
	loop, after := line(t, "shapes.go", "in the loop", "counter", "owner[1:]"), line(t, "shapes.go", "after the loop")
	inLoop, afterLoop := target.Attach(loop), target.Attach(after)
	target.Run("lines")
	same(t, each(inLoop.Snapshots, variables("sum", "price", "owner")), []string{`sum=100 price=3 owner="ann"`, `sum=103 price=4 owner="ann"`, `sum=107 price=5 owner="ann"`})
	same(t, each(inLoop.Snapshots[:1], watches), []string{`counter=42 owner[1:]="nn"`})
	same(t, each(afterLoop.Snapshots, variables("sum", "moved")), []string{"sum=112 moved={X:7 Y:8}"})

	// What is said before attaching is what a snapshot then shows.
	lines, err := plan.Lines(target.Binary, afterLoop.Snapshots[0].File, target.Options)
	if err != nil {
		t.Fatal(err)
	}
	said := lines[slices.IndexFunc(lines, func(l probes.Line) bool { return l.Line == after.Line })].Variables
	for i, v := range slices.Concat(afterLoop.Snapshots[0].Args, afterLoop.Snapshots[0].Locals) {
		if said[i].Name != v.Name || fmt.Sprint(said[i].Unavailable) != fmt.Sprint(v.Unavailable) || strings.ContainsAny(v.Name, ".~&") {
			t.Errorf("said %+v, showed %s", said[i], direct.RenderAll([]probes.Value{v}))
		}
		if v.Name == "early" && v.Unavailable != nil && !strings.HasSuffix(v.Unavailable.Reason, fmt.Sprint("line ", line(t, "shapes.go", "early is live").Line)) {
			t.Errorf("early: %s", v.Unavailable.Reason)
		}
	}
}
