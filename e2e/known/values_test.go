package known

import (
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

func TestValuesReadAsTheirLibrariesPrintThem(t *testing.T) {
	target := start(t)
	typed := target.Attach(probes.Spec{FunctionPattern: `^main\.show[A-Z]\w*$`, At: probes.AtEntry})
	inside := atEntry("main.boxed")
	inside.Limits = direct.Unlimited()
	inside.Limits.Depth++ // for the interface
	boxed := target.Attach(inside)

	wanted := run[string](t, target, "values", *rounds)
	if len(wanted) == 0 || len(typed.Snapshots) != len(wanted) || len(boxed.Snapshots) != len(wanted) {
		t.Fatalf("%d and %d snapshots of %d values", len(typed.Snapshots), len(boxed.Snapshots), len(wanted))
	}
	t.Logf("%d values, each as its own type and in an interface", len(wanted))
	reported := map[string]bool{}
	for i, want := range wanted {
		for _, s := range []*probes.Snapshot{typed.Snapshots[i], boxed.Snapshots[i]} {
			kind := typed.Snapshots[i].Args[0].Type + " in " + s.Function
			if got := flat(s.Args[0]); got != want && !reported[kind] {
				reported[kind] = true
				t.Errorf("%s:\n got %s\nwant %s", kind, got, want)
			}
		}
	}
}

// texts returns that of an error, and then those of its chain.
func texts(err probes.Value) []string {
	all := []string{err.Display}
	for _, wrapped := range err.Chain {
		all = append(all, wrapped.Display)
	}
	return all
}

func TestErrorsHaveTheirTextsAndChains(t *testing.T) {
	target := start(t)
	spec := atEntry("main.failure")
	spec.Limits = direct.Unlimited()
	spec.Limits.String = 1024 // so that no text is cut
	probe := target.Attach(spec)
	wanted := run[[]string](t, target, "errors", 10**rounds)
	if len(wanted) == 0 || len(probe.Snapshots) != len(wanted) {
		t.Fatalf("%d snapshots of %d errors", len(probe.Snapshots), len(wanted))
	}
	for i, want := range wanted {
		if err := probe.Snapshots[i].Args[0]; !slices.Equal(texts(err), want) {
			t.Fatalf("a %s:\n got %q\nwant %q", err.Children[0].Type, texts(err), want)
		}
	}
}

func TestAnErrorHasNoTextThatRestsOnAVariableOrASecret(t *testing.T) {
	target := start(t)
	probe := target.Attach(atEntry("main.failure"))
	target.Run("opaque", *seed, 1)
	var got []string
	for _, s := range probe.Snapshots {
		got = append(got, flat(s.Args[0]))
	}
	const login = `{User:"ann" Password:<redacted>}`
	want := []string{"{Code:7}", login, `{step:"login" err:` + "<depth_limit>}"}
	if !slices.Equal(got, want) || strings.Contains(asJSON(t, probe.Snapshots), "hunter2") {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestAContextHidesWhatItsKeysNameAsSecret(t *testing.T) {
	target := start(t)
	probe := target.Attach(atEntry("main.boxed"))
	target.Run("secrets", *seed, 1)
	got := flat(probe.Snapshots[0].Args[0])
	if strings.Count(got, ":<redacted>") != 5 || !strings.HasSuffix(got, `{name:"zone"}:"eu"}`) {
		t.Errorf("the context is %s", got)
	}
}

func TestARequestOpensWithItsMethodURLAndHeaders(t *testing.T) {
	target := start(t)
	probe := target.Attach(atEntry("main.serve"))
	target.Run("request", *seed, 1)
	got := flat(probe.Snapshots[0].Args[1])
	if !strings.HasPrefix(got, `{Method:"POST" URL:/cart?page=2 Header:{"Accept-Encoding":{"gzip"} "Authorization":<redacted>`) {
		t.Errorf("the request is %s", got)
	}
	wantParts(t, got, `"X-Tenant":{"acme"}`, "ctx:{cancelled:false")
}
