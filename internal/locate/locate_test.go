package locate

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

func checkLines(t *testing.T, b build) {
	for marker, want := range map[string]string{
		"add": "main.(*Cart).Add", "add appends": "main.(*Cart).Add", "no code here": "",
		"condition": "main.loops", "for header": "main.loops", "range body": "main.loops",
		"opens a closure": "main.closure", "in the closure": "main.closure.func1", "generic line": "main.First main.First",
	} {
		var got []string
		sites, err := b.sites(t, marker)
		for _, site := range sites {
			got = append(got, gobin.BaseName(site.Function))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has sites in %v, want %s: %v", marker, got, want, err)
		}
	}
	add := onlyFunc(t, b.bin, "main.(*Cart).Add")
	entry, err := b.Entry(add)
	must(t, err)
	if sites, _ := b.sites(t, "add"); sites[0].PC != entry.PC || entry.PC == add.Entry || add.SPDelta(entry.PC) != 0 {
		t.Errorf("the entry site of %+v is %#x", add, entry.PC)
	}
	if first, _ := b.bin.Read(entry.PC, 1); b.bin.Arch == "amd64" && b.bin.GoMinor >= 21 && first[0] != 0x55 {
		t.Errorf("the entry site is %#x, not PUSHQ BP", first)
	}
	if !b.optimized() {
		return
	}
	inlined, missed, err := b.Inlined("main.clamp")
	if tests, _ := b.sites(t, "clamp tests"); err != nil || missed != 0 || len(inlined) != 2 ||
		len(tests) != 2 || len(b.bin.FuncsNamed("main.clamp")) != 0 {
		t.Errorf("main.clamp is inlined at %+v: %v", inlined, err)
	}
	if _, err := b.Entry(onlyFunc(t, b.bin, "main.spin")); !errors.Is(err, gobin.ErrUnsafe) && !strings.Contains(b.variant, "race") {
		t.Errorf("a function that starts with its loop: %v", err)
	}
	malloc := onlyFunc(t, b.bin, "runtime.mallocgc")
	if _, err := b.Line(malloc.File, malloc.Line, AllCopies); !errors.Is(err, gobin.ErrUnsafe) {
		t.Errorf("a line of the runtime: %v", err)
	}
}

func TestLinesHaveASiteInEachCopy(t *testing.T) {
	t.Run("DWARF", func(t *testing.T) { eachVariant(t, checkLines) })
	t.Run("stripped", func(t *testing.T) { eachVariant(t, checkLines, fixture.Stripped()) })
}

func (b build) read(t *testing.T, marker string) *Reading {
	t.Helper()
	sites, err := b.sites(t, marker)
	must(t, err)
	r, err := sites[0].Read(everything)
	must(t, err)
	return r
}

func (r *Reading) names() string {
	var list []string
	for _, v := range r.Variables {
		list = append(list, v.Name)
	}
	return strings.Join(list, " ")
}

func (b build) variable(t *testing.T, marker, name string) (Variable, *term.Pool) {
	t.Helper()
	r := b.read(t, marker)
	i := slices.IndexFunc(r.Variables, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		t.Fatalf("at %q, %s is not among %s", marker, name, r.names())
	}
	return r.Variables[i], r.Pool
}

func TestVariablesAreThoseInScope(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		for marker, want := range map[string]string{"outer v": "v", "first clamp": "a b", "second clamp": "a b x", "clamp tests": "v hi"} {
			if got := b.read(t, marker).names(); got != want {
				t.Errorf("%q has %s, want %s", marker, got, want)
			}
		}
		inner, _ := b.variable(t, "inner v", "v")
		if outer, _ := b.variable(t, "outer v", "v"); inner.Type.Name != "string" || !outer.Param {
			t.Errorf("v is %+v inside, and %+v outside", inner, outer)
		}
		if v, _ := b.variable(t, "escapes stores", "local"); v.Now.Address == term.Unknown || v.Type.Name != "int" {
			t.Errorf("a local on the heap is %+v", v)
		}
		if v, _ := b.variable(t, "escapes declares", "x"); !v.Param || v.Now.Words != nil {
			t.Errorf("a parameter that has moved to the heap is %+v", v)
		}
		if p, _ := b.variable(t, "padded uses", "p"); len(p.Now.Words) != 3 || p.Now.Words[1].Offset != 8 || !p.Now.Whole() {
			t.Errorf("a struct with padding is %+v", p)
		}
		n, pool := b.variable(t, "n was bumped", "n")
		if offset, framed := pool.Relative(n.Now.Address, term.CFA); !framed || offset < 0 {
			t.Errorf("a parameter whose address is taken is at %s", pool.String(n.Now.Address))
		}
		if res, _ := b.variable(t, "deferred returns", "res"); res.Now.Address == term.Unknown {
			t.Errorf("a result that a deferred closure sets is %+v", res)
		}
		live, _ := b.variable(t, "early is live", "early")
		early, earlyPool := b.variable(t, "early is dead", "early")
		late, latePool := b.variable(t, "early is dead", "late")
		// An older Go gives such variables no place.
		if b.bin.GoMinor >= 23 && (!live.Now.Whole() || !late.Now.Whole() || earlyPool.String(early.Now.Address) == latePool.String(late.Now.Address)) {
			t.Errorf("of two variables that may share a slot, the dead one is %+v and the live one %+v", early, late)
		}
		b.variable(t, "in the closure", "count")
	})
}

func TestWithoutSourceOnlyFirstValuesAreProven(t *testing.T) {
	b := build{Locator: New(open(t, fixture.Build(t, shapesDir)), nil)}
	qty, _ := b.variable(t, "add appends", "qty")
	if why := qty.Now.Missing; why == nil || why.Code != probes.Unproven ||
		!strings.Contains(why.Reason, "upload-source") || !qty.Initial.Whole() {
		t.Errorf("an argument is %+v, and was %+v", qty.Now, qty.Initial)
	}
	if _, err := b.sites(t, "for header"); err == nil || !strings.Contains(err.Error(), "upload-source") {
		t.Errorf("a loop's header, which has code in each round: %v", err)
	}
}

// Go's own packages hold every shape of code, so all of it must be followed.
func TestEveryLineCanBeRead(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		var lines, unseen, variables, whole int
		for _, fn := range slices.Collect(b.bin.Funcs()) {
			if fn.Unsafe() != "" || !slices.Contains([]string{"main", "fmt", "strconv", "os"}, fn.Package()) {
				continue
			}
			sites, refused, _ := b.Sites(fn) // none where the compiler wrote the function
			lines, unseen = lines+len(sites), unseen+len(refused)
			for _, site := range sites {
				r, err := site.Read(everything)
				must(t, err)
				if r.Guard == term.Unknown || len(r.Keepers) > maxKeepers || site.Frames[len(site.Frames)-1].Function != fn.Name {
					t.Errorf("%+v has %+v", site, r)
				}
				for _, v := range r.Variables {
					if variables++; v.Now.Whole() {
						whole++
					}
				}
			}
		}
		t.Logf("%d sites, %d lines refused, %d of %d variables", lines, unseen, whole, variables)
		if variables < 5000 || unseen > lines/10 || whole < variables*3/4 {
			t.Fail()
		}
	})
}

// A frame that is in a call lists its arguments, also where the call could pass for the prologue's.
func TestAFunctionOfOneLineHasVariablesInACall(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		y, err := b.bin.Body(b.bin.FuncsNamed("main.send")[0])
		must(t, err)
		call := slices.IndexFunc(y.Insts, func(in arch.Inst) bool { return in.Flow == arch.Call })
		sites, err := b.AtCall(y.Insts[call+1].PC)
		must(t, err)
		r, err := sites[0].Read(nil)
		must(t, err)
		if len(r.Variables) != 2 || r.Variables[0].Name != "to" || r.Variables[1].Name != "n" {
			t.Errorf("%+v", r.Variables)
		}
	})
}
