package capture

import (
	"errors"
	"strings"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func TestMistakesAreRefusedBeforeAttaching(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, "testdata/zoo"))
	for _, c := range []struct {
		function, when string
		code           probes.Code
		column         int
		says           string
	}{
		{"lookup", "len(stok) > 0", probes.BadExpression, 5, "did you mean stock?"},
		{"lookup", "n.next == nil", probes.BadExpression, 3, "did you mean Next?"},
		{"lookup", "n.N > statusPayd", probes.BadExpression, 7, "did you mean statusPaid?"},
		{"lookup", "duration() > time.millisecond", probes.BadExpression, 19, "did you mean Millisecond?"},
		{"lookup", `n.N == "3"`, probes.BadExpression, 8, "cannot be used as int"},
		{"lookup", "n.N == statusPaid", probes.BadExpression, 1, "mismatched types int and main.status"},
		{"lookup", "n.N", probes.BadExpression, 1, "not true or false"},
		{"lookup", "n.name(user.User) == user.Body", probes.BadExpression, 1, "never calls into its target"},
		{"lookup", "failed()", probes.BadExpression, 1, "not an error"},
		{"lookup", `true && user.dbPassword != ""`, probes.Redacted, 9, "redacted"},
		{"lookup", "user == user", probes.Redacted, 1, "redacted"},
		{"lookup", "user.GetBody() == 1", probes.BadExpression, 1, "did you mean user.Body?"},
		{"lookup", "duration() > 50ms", probes.BadExpression, 16, "50*time.Millisecond"},
		{"classify", "failed", probes.BadExpression, 1, "did you mean failed()?"},
		{"classify", `err == "EOF"`, probes.BadExpression, 1, "string has no method Error"},
		{"classify", "err.(custom).Code > 0", probes.BadExpression, 6, "did you mean *main.custom?"},
		{"classify", "err.(*os.PathErr) != nil", probes.BadExpression, 10, "no type *os.PathErr"},
		{"classify", "err.(*Custom) != nil", probes.BadExpression, 7, "did you mean custom?"},
		{"classify", `strings.Contains(err, "EOF")`, probes.BadExpression, 18, "err.Error()"},
		{"measure", "g.N > 3", probes.BadExpression, 1, "g.N.Load()"},
		{"measure", "g.Pair > 3", probes.BadExpression, 1, "g.Pair.(T)"},
		{"(*table).put", "v.N > 3", probes.BadExpression, 1, "v.(*T)"},
		{"many", "a > 300", probes.BadExpression, 5, "overflows int8"},
		{"many", "list[len(y)] == 1", probes.BadExpression, 1, "its value at entry"},
		{"unspilled", "a > 1", probes.BadExpression, 1, "floating-point register"},
	} {
		if c.function == "unspilled" && strings.Contains(build.Binary.Info.String(), "-N") {
			continue // every argument is stored at once
		}
		_, err := build.Compile(probes.Spec{Function: "main." + c.function, When: c.when})
		if r, _ := errors.AsType[*probes.Refusal](err); r == nil || r.Code != c.code || r.Field != "when" || r.Column != c.column || !strings.Contains(r.Detail, c.says) {
			t.Errorf("%s: %#v, want %s at %d saying %q", c.when, err, c.code, c.column, c.says)
		}
	}
	_, err := build.Compile(probes.Spec{Function: "main.halve", At: probes.AtEntry, Log: "gave {result(0)}"})
	if r, _ := errors.AsType[*probes.Refusal](err); r == nil || r.Field != "log" || r.Column != 7 {
		t.Errorf("a result at entry: %#v", err)
	}
}

func TestWhatCannotBeDecidedIsUnevaluated(t *testing.T) {
	target := zoo(t)
	throughNil := target.Attach(probes.Spec{Function: "main.lookup", When: "n.N == 1", Watch: []string{"n.Next.N"}})
	absent := target.Attach(probes.Spec{Function: "main.lookup", When: "stock[-1] == 0"})
	target.Run("lookup")
	for p, reason := range map[*direct.Probe]string{throughNil: "n.N: n is nil", absent: "first 2048 entries"} {
		settled(t, target, p, bpf.Counters{Hits: 2, Unevaluated: 1, Captured: 1})
		if got := p.Plan.Reason(p.Counters().LastReason); !strings.Contains(got, reason) {
			t.Errorf("the reason is %q, want %q", got, reason)
		}
	}
	if why := throughNil.Snapshots[0].Watches[0].Unavailable; why == nil || why.Reason != "n.Next.N: n.Next is nil" {
		t.Errorf("the watch: %+v", why)
	}
}

func TestCompletionListsVariablesAndPromotedFields(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, "testdata/zoo"))
	for of, want := range map[string]string{"": "big small after", "small": "base point Name ID X Y"} {
		list, err := plan.Variables(build.Binary, build.Catalog, probes.Spec{Function: "main.crowd"}, of, plan.Options{})
		var names []string
		for _, v := range list {
			names = append(names, v.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%q has %s, want %s: %v", of, got, want, err)
		}
	}
}
