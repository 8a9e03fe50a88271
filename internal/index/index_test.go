package index

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

const shapes = "../gobin/testdata/shapes"

func catalogOf(t *testing.T, opts ...fixture.Option) (*gobin.Binary, *catalog.Catalog) {
	f, err := os.Open(fixture.Build(t, shapes, opts...))
	fixture.Must(t, err)
	defer f.Close()
	b, err := gobin.Open(f, gobin.Options{})
	fixture.Must(t, err)
	t.Cleanup(func() { fixture.Must(t, b.Close()) })
	c, err := Build(b)
	fixture.Must(t, err)
	return b, c
}

func TestVerdictsOfARealBuild(t *testing.T) {
	_, c := catalogOf(t)
	place := func(marker string) string { return fmt.Sprint("main.go:", fixture.Line(t, shapes+"/main.go", marker)) }
	for name, want := range map[string]struct {
		code     probes.Code
		suggests []string
	}{
		"Cart.Add":              {},
		"First":                 {},
		"Box.Set":               {},
		"lib.Logger.Enabled":    {},
		"clamp":                 {probes.Inlined, []string{place("first clamp"), place("second clamp")}},
		"runtime.growslice":     {probes.UnsafeABI, []string{"main.(*Cart).Add"}},
		"runtime.memmove":       {code: probes.UnsafeABI},
		"bytealg.IndexByte":     {code: probes.UnsafeABI},
		"shapes.Cart.Add.func9": {probes.NotFound, nil},
	} {
		got := &probes.Refusal{}
		if _, refusal := c.Resolve(probes.Spec{Function: name}); refusal != nil {
			got = refusal
		}
		if got.Code != want.code || slices.ContainsFunc(want.suggests, func(s string) bool { return !slices.Contains(got.Suggestions, s) }) {
			t.Errorf("%s: got %+v, want %+v", name, *got, want)
		}
	}
	add, both := c.Function("main.(*Cart).Add"), c.Function("main.both")
	if add.Line != fixture.Line(t, shapes+"/main.go", "add") || !add.Own || !both.Probeable || both.InlinedCalls != 1 || c.Module.Path != "example.com/shapes" {
		t.Errorf("got %+v and %+v in %+v", add, both, c.Module)
	}
}

func TestStrippingChangesNoVerdict(t *testing.T) {
	_, whole := catalogOf(t)
	_, stripped := catalogOf(t, fixture.Stripped())
	if !reflect.DeepEqual(slices.Collect(whole.All()), slices.Collect(stripped.All())) || !whole.DebugInfo || stripped.DebugInfo {
		t.Error("the catalogs differ")
	}
}

func TestTheBinaryHasWhatTheCatalogPromises(t *testing.T) {
	b, c := catalogOf(t)
	for f := range c.All() {
		funcs := b.FuncsNamed(f.Name)
		safe := len(funcs) > 0 && !slices.ContainsFunc(funcs, func(f *gobin.Func) bool { return f.Unsafe() != "" })
		if safe != f.Probeable {
			t.Errorf("%+v has the code %+v", f, funcs)
		}
	}
}
