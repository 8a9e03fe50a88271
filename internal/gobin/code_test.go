package gobin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

func names(vars []Variable) string {
	var list []string
	for _, v := range vars {
		if !v.Hidden {
			list = append(list, v.Name)
		}
	}
	return strings.Join(list, " ")
}

func (b build) variablesAt(t *testing.T, marker string) []Variable {
	t.Helper()
	vars, err := b.SiteVariables(b.sites(t, marker)[0])
	must(t, err)
	return vars
}

func (b build) variable(t *testing.T, marker, name string) Variable {
	t.Helper()
	vars := b.variablesAt(t, marker)
	i := slices.IndexFunc(vars, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		t.Fatalf("at %q, %s is not among %s", marker, name, names(vars))
	}
	return vars[i]
}

func (b build) optimized() bool { return !strings.Contains(b.variant, "noopt") }

// spell writes where pieces are: by their order among the ABI's registers, or on the stack.
func (b build) spell(pieces []Piece) (s string) {
	for _, p := range pieces {
		switch p.Kind {
		case InRegister:
			s += fmt.Sprint("r", slices.Index(conventions[b.Arch].ints, p.Reg))
		case InFloatRegister:
			s += fmt.Sprint("f", p.Reg)
		case InFrame:
			s += fmt.Sprint("@", p.Offset-conventions[b.Arch].firstArg)
		case Missing:
			s += strings.Repeat(".", int(p.Size))
		}
	}
	return s
}

func (b build) spellSignature(t *testing.T, name string) string {
	s, err := b.Signature(b.FuncsNamed(name)[0])
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, p := range append(slices.Clone(s.Params), s.Results...) {
		parts = append(parts, p.Name+":"+b.spell(p.Pieces))
	}
	return strings.Join(parts, " ")
}

func TestSignaturesFollowTheRegisterABI(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		for _, c := range []struct {
			name, want string
			since      int
		}{
			{"main.(*Cart).Add", "c:r0 item:r1r2f0 qty:r3 total:r0 err:r1r2", 18},
			{"main.Padded.Sum", "p:r0.......r1r2...... :r3 k:r4 :r0", 18},
			{"main.(*Cart).Unnamed", ":r0 :r1 :r2r3 :r4 :r0 :r1r2", 18},
			{"main.both", ":r0 a:r1 :r2r3 b:r4 :r0 :r1", 18},
			{"main.deferred", "n:r0 res:r0 err:r1r2", 18},
			{"main.escapes", "first:r0 x:r1.......r2r3...... last:r4r5 out:r0", 18},
			{"main.direct.func1", "&n:r0", 18},
			{"main.First", "list:r1r2r3 fallback:r4 :r0", 18},
			{"main.(*Box).Set", "b:r0 v:r2r3 n:r4", 20},
			{"main.blanks", ":r0 a:r1 :r2r3 big:@0 :@160 unused:@320 b:r4 :r0 r:r1r2", 22},
		} {
			got := b.spellSignature(t, c.name)
			if got != c.want && (b.GoMinor >= c.since || !strings.Contains(got, ErrSignature.Error())) {
				t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
			}
		}
		s, err := b.Signature(b.FuncsNamed("main.First")[0])
		if err != nil || !s.Dict || s.Receiver || s.Params[1].DictIndex < 0 || len(b.FuncsNamed("main.First")) != 2 {
			t.Errorf("main.First is %+v: %v", s, err)
		}
	})
}

func TestAStrippedBuildShowsWhatCanBeKnown(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		if got := b.spellSignature(t, "main.(*Cart).Add"); got != ":r0 :r1r2f0 :r3 :r0 :r1r2" {
			t.Errorf("a method that an interface calls is %s", got)
		}
		if _, err := b.Signature(onlyFunc(t, b.Binary, "main.padded")); !errors.Is(err, ErrNoDebugInfo) {
			t.Errorf("a function's signature: %v", err)
		}
		leaf := conventions[b.Arch].intNames[0]
		if strings.Contains(b.variant, "race") { // it then calls the detector, and checks its stack
			leaf = "arg0"
		}
		for name, want := range map[string]string{
			"main.padded":      "arg0 untyped words r0.......r1r2......, arg1 untyped word f0",
			"main.(*Cart).Add": "receiver *main.Cart r0, arg1 untyped words r1r2f0, arg2 untyped word r3",
			"main.use":         leaf + " untyped word r0",
		} {
			vars, _ := b.ArgWords(onlyFunc(t, b.Binary, name))
			var got []string
			for _, v := range vars {
				got = append(got, fmt.Sprint(v.Name, " ", v.Type, " ", b.spell(v.Pieces)))
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("%s has %q", name, got)
			}
		}
	}, fixture.Stripped())
}

func checkLines(t *testing.T, b build) {
	for marker, want := range map[string]string{
		"add": "main.(*Cart).Add", "add appends": "main.(*Cart).Add", "no code here": "",
		"condition": "main.loops", "for header": "main.loops", "range body": "main.loops",
		"opens a closure": "main.closure", "in the closure": "main.closure.func1", "generic line": "main.First main.First",
	} {
		var got []string
		for _, site := range b.sites(t, marker) {
			got = append(got, BaseName(site.Function))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has sites in %v, want %s", marker, got, want)
		}
	}
	add := onlyFunc(t, b.Binary, "main.(*Cart).Add")
	entry, err := b.EntrySite(add)
	must(t, err)
	if b.sites(t, "add")[0].PC != entry || entry == add.Entry || add.SPDelta(entry) != 0 {
		t.Errorf("the entry site of %+v is %#x", add, entry)
	}
	if first, _ := b.Read(entry, 1); b.Arch == "amd64" && b.GoMinor >= 21 && first[0] != 0x55 {
		t.Errorf("the entry site is %#x, not PUSHQ BP", first)
	}
	if !b.optimized() {
		return
	}
	inlined, err := b.InlineSites("main.clamp")
	if err != nil || len(inlined) != 2 || len(b.sites(t, "clamp tests")) != 2 || len(b.FuncsNamed("main.clamp")) != 0 {
		t.Errorf("main.clamp is inlined at %+v: %v", inlined, err)
	}
	if _, err := b.EntrySite(onlyFunc(t, b.Binary, "main.spin")); !errors.Is(err, ErrUnsafe) && !strings.Contains(b.variant, "race") {
		t.Errorf("a function that starts with its loop: %v", err)
	}
}

func TestLinesHaveASiteInEachCopy(t *testing.T) {
	t.Run("DWARF", func(t *testing.T) { eachVariant(t, checkLines) })
	t.Run("stripped", func(t *testing.T) { eachVariant(t, checkLines, fixture.Stripped()) })
}

func TestVariablesAreThoseInScope(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		for marker, want := range map[string]string{"outer v": "v", "first clamp": "a b", "second clamp": "a b x", "clamp tests": "v hi"} {
			if got := names(b.variablesAt(t, marker)); got != want {
				t.Errorf("%q has %s, want %s", marker, got, want)
			}
		}
		if inner, outer := b.variable(t, "inner v", "v"), b.variable(t, "outer v", "v"); inner.Type.Name != "string" || !outer.Param {
			t.Errorf("v is %+v inside, and %+v outside", inner, outer)
		}
		if v := b.variable(t, "escapes stores", "local"); !v.Indirect || v.Type.Name != "int" || v.Pieces == nil {
			t.Errorf("a local on the heap is %+v", v)
		}
		if v := b.variable(t, "escapes declares", "x"); !v.Param || v.Pieces != nil && !v.Indirect {
			t.Errorf("a parameter that has moved to the heap is %+v", v)
		}
		if got := b.spell(b.variable(t, "padded uses", "p").Pieces); b.optimized() && !strings.Contains(got, ".......") {
			t.Errorf("a struct with padding is at %s", got)
		}
		if got := b.variable(t, "n was bumped", "n").Pieces; len(got) != 1 || got[0].Kind != InFrame || got[0].Offset < 0 {
			t.Errorf("a parameter whose address is taken is at %v", got)
		}
		early, late := b.variable(t, "early is dead", "early"), b.variable(t, "early is dead", "late")
		if b.GoMinor >= 23 && (b.variable(t, "early is live", "early").Pieces == nil || late.Pieces == nil || slices.Equal(early.Pieces, late.Pieces)) {
			t.Errorf("of two variables that may share a slot, the dead one is at %v and the live one at %v", early.Pieces, late.Pieces)
		}
		captured, err := b.Captured(onlyFunc(t, b.Binary, "main.closure.func1"))
		if got := fmt.Sprint(captured); err != nil || b.GoMinor >= 23 && !strings.HasPrefix(got, "[{&count *int 8 false} {base int 16 false}") {
			t.Errorf("the closure captures %s: %v", got, err)
		}
		captured, err = b.Captured(onlyFunc(t, b.Binary, "main.copies.func1"))
		if got := fmt.Sprint(captured); err != nil || b.GoMinor >= 23 && !strings.Contains(got, "{sent bool 16 false} {&shared *int 24 false}") {
			t.Errorf("the closure with copies captures %s: %v", got, err)
		}
		b.variable(t, "in the closure", "count")
	})
}

func TestWhatIsNotPlainGoIsUnsafe(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		for name, want := range map[string]string{
			"runtime.memmove": "assembly", "runtime.mallocgc": "runtime", "sync.runtime_procPin": "runtime", "main.use": "", "os.init": "",
		} {
			if got := onlyFunc(t, b.Binary, name).Unsafe(); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%s %q, want %q", name, got, want)
			}
		}
		malloc := onlyFunc(t, b.Binary, "runtime.mallocgc")
		if _, err := b.LineSites(malloc.File, malloc.Line); !errors.Is(err, ErrUnsafe) {
			t.Errorf("a line of the runtime: %v", err)
		}
	}, fixture.Stripped())
}

func TestSymbolsLoseTheirTypeArguments(t *testing.T) {
	for symbol, want := range map[string]string{
		"a/b.F[go.shape.[]map[c/d.K]int].func1":                    "a/b.F[...].func1",
		`a.(*T[go.shape.struct { X int "json:\"]\"" }]).M[int]-fm`: "a.(*T[...]).M[...]-fm",
		"type:.eq.[2]string":                                       "type:.eq.[2]string",
	} {
		if got := PrintName(symbol); got != want {
			t.Errorf("%s is printed as %s", symbol, got)
		}
	}
}
