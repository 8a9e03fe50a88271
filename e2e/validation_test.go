package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestServerInspectAndTraceRefuseAlike(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lab := r.Start("lab")
	comment := labLine(t, "cart.go", "a comment")
	for _, c := range []struct {
		place   string
		code    probes.Code
		suggest string
	}{
		{"main.clamp", probes.Inlined, "cart.go:"},
		{"runtime.memmove", probes.UnsafeABI, ""},
		{"runtime.mallocgc", probes.UnsafeABI, ""},
		{"main.descnd", probes.NotFound, "main.descend"},
		{"Add", probes.Ambiguous, "main.(*Owner).Add"},
		{fmt.Sprint("cart.go:", comment), probes.NoCodeOnLine, fmt.Sprint("cart.go:", comment+1)},
	} {
		spec := rig.JSON{"function": c.place}
		if file, _, isLine := strings.Cut(c.place, ":"); isLine {
			spec = rig.JSON{"file": file, "line": comment}
		}
		refusal := r.Refusal(lab.Spec(spec))
		equal(t, c.place, refusal.Code, c.code)
		contains(t, strings.Join(refusal.Suggestions, "\n"), c.suggest)

		stdout, stderr, status := r.Output("inspect", lab.Listed.Executable, c.place, "--json")
		equal(t, "inspect's status for "+c.place, status, 1)
		contains(t, stdout+stderr, string(c.code))
	}
	_, stderr, status := r.Output("trace", "--pid", fmt.Sprint(lab.PID), "main.clamp")
	equal(t, "trace's status", status, 1)
	contains(t, stderr, "(inlined)", "cart.go:")

	refusal := r.Refusal(lab.Spec(rig.JSON{"function": "Cart.Add", "when": "qyt > 1"}))
	equal(t, "a misspelt variable", refusal.Code, probes.BadExpression)

	dry := rig.Call[probes.Probe](r, http.StatusOK, http.MethodPost, "/probes?dry_run=true", lab.Spec(rig.JSON{"function": "Cart.Add"}))
	if dry.Cost == nil || dry.Cost.MissNS <= 0 {
		t.Errorf("the dry run's cost is %+v", dry.Cost)
	}
	equal(t, "probes", len(rig.List[probes.Probe](r, "/probes")), 0)
	equal(t, "traps", lab.Traps(), 0)
}
