package property

import (
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

var expressionCount = flag.Int("expressions", 600, "how many expressions to generate")

// compiles returns a test of whether Go accepts an expression. It refuses, say,
// a constant that overflows.
func compiles(t testing.TB) func(expression string) bool {
	declarations, err := testdata.ReadFile("testdata/conditions/types.go")
	must(t, err)
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "types.go", string(declarations)+`
		var in Arguments
		var results Results
		var failed func() bool
		var strings struct{ HasPrefix, HasSuffix, Contains func(string, string) bool }`, 0)
	must(t, err)
	pkg, err := new(types.Config).Check("main", files, []*ast.File{file}, nil)
	must(t, err)
	return func(expression string) bool {
		_, err := types.Eval(files, pkg, token.NoPos, expression)
		return err == nil
	}
}

// A trial is an expression as a watch and, if it is true or false, as a condition.
type trial struct {
	text             string
	late, logical    bool
	watch, condition *direct.Probe
	counted          bpf.Counters
}

// What a probe says that it cannot do, rather than guess.
var (
	statedRefusals = []string{"can be kept until the return", "would have to be kept until the return", "has too many parts"}
	statedLimits   = []string{"bytes of an argument are kept", "cannot compare what these interfaces hold"}
)

func stated(text string, among []string) bool {
	for _, s := range among {
		if strings.Contains(text, s) {
			return true
		}
	}
	return false
}

func (e *trial) attach(target *direct.Target) error {
	// A log keeps the probe from copying all of the arguments as well.
	spec := probes.Spec{Function: "main.subject", At: probes.AtEntry, Log: "hit"}
	if e.late {
		spec.At = probes.AtCall
	}
	watch, condition := spec, spec
	watch.Watch, condition.When = []string{e.text}, e.text
	if _, err := target.Compile(watch); err != nil {
		return err
	}
	if e.watch = target.Attach(watch); e.logical {
		e.condition = target.Attach(condition)
	}
	return nil
}

// check compares one call with what Go made of the expression: nil for a panic.
func (e *trial) check(want *value, outcomes map[string]int) error {
	if len(e.watch.Snapshots) != 1 {
		return fmt.Errorf("%d snapshots of one call: %+v", len(e.watch.Snapshots), e.watch.Counters())
	}
	got, outcome := e.watch.Snapshots[0].Watches[0], "unevaluated"
	switch {
	case want == nil && got.Unavailable == nil:
		return fmt.Errorf("the watch is %s, and Go panics", direct.Render(got))
	case want == nil:
		outcomes["panics"]++
	case got.Unavailable != nil && stated(got.Unavailable.Reason, statedLimits):
		outcomes["limited"]++
	default:
		if err := (comparer{limits: direct.Unlimited(), tally: tally{}}).compare(got, want, 0); err != nil {
			return fmt.Errorf("the watch%w", err)
		}
		outcomes["equal"]++
		outcome = string(want.Text)
	}
	if !e.logical {
		return nil
	}
	before, now := e.counted, e.condition.Counters()
	e.counted = now
	counts := map[string]uint64{"true": now.Captured - before.Captured, "false": now.Filtered - before.Filtered, "unevaluated": now.Unevaluated - before.Unevaluated}
	if e.late && outcome == "unevaluated" && counts["false"] == 1 {
		outcome = "false" // a part that was false at entry ended it there
	}
	if outcomes["condition "+outcome]++; counts[outcome] != 1 || now.Hits != now.Captured+now.Filtered+now.Unevaluated || uint64(len(e.condition.Snapshots)) != counts["true"] {
		return fmt.Errorf("the condition is %v with %d snapshots, want %s", counts, len(e.condition.Snapshots), outcome)
	}
	return nil
}

func (m *exprMaker) trial(valid func(string) bool) *trial {
	for {
		m.late = m.oneIn(3)
		typ := pick(m.generator, "bool", "bool", "bool", pick(m.generator, numberTypes...), pick(m.generator, "string", "float32", "float64", "Inner", "int", "uint8"))
		if text := m.of(typ, 1+m.IntN(3)); len(text) < 400 && valid(text) {
			m.printf("\tfunc() any { return %s },", text)
			probed := strings.NewReplacer("in.", "", "results.n ", "result(0) ", "results.", "").Replace(text)
			return &trial{text: probed, late: isLate(text), logical: typ == "bool"}
		}
	}
}

// trials writes a program that evaluates n expressions.
func (g *generator) trials(n int, valid func(string) bool) map[int]*trial {
	g.printf("package main\n\nimport \"strings\"\n\nvar _ = strings.Contains\n\nfunc failed() bool { return results.err != nil }")
	g.printf("func init() { expressions = []func() any{")
	m, trials := &exprMaker{generator: g}, map[int]*trial{}
	for i := range n {
		trials[i] = m.trial(valid)
	}
	g.printf("}}")
	return trials
}

func TestExpressionsEvaluateAsInGo(t *testing.T) {
	const runs = 40
	outcomes, refused, valid := map[string]int{}, 0, compiles(t)
	programs(t, *expressionCount, 300, func(t *testing.T, g *generator, n int) {
		trials := g.trials(n, valid)
		target := g.build(t, "conditions").Start(t)
		for i, e := range trials {
			err := e.attach(target)
			if err == nil {
				continue
			}
			if r, ok := errors.AsType[*probes.Refusal](err); !ok || !stated(r.Detail, statedRefusals) {
				t.Errorf("%s: %v", e.text, err)
			}
			refused++
			delete(trials, i)
		}
		for range runs {
			seed := g.Int32()
			want := run[[]*value](t, target, 0, seed)
			for i, e := range trials {
				if err := e.check(want[i], outcomes); err != nil {
					t.Errorf("%s, with seed %d: %v", e.text, seed, err)
					delete(trials, i)
				}
			}
		}
	})
	t.Logf("%d expressions, %d refused; %v", *expressionCount, refused, outcomes)
	if outcomes["limited"]*20 > outcomes["equal"] || len(outcomes) > 0 && refused*10 > *expressionCount {
		t.Error("too much was refused or left unevaluated for the test to mean much")
	}
}
