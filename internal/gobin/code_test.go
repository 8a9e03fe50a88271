package gobin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

// declared returns what DWARF says of a function's own variable. Of two entries, it takes the one for the heap.
func (b build) declared(t *testing.T, function, name string) (found Declaration) {
	t.Helper()
	all, err := b.Declarations(onlyFunc(t, b.Binary, function))
	must(t, err)
	for _, d := range all {
		if d.Name == name && d.Node < 0 && !found.Indirect {
			found = d
		}
	}
	if found.Name == "" {
		t.Fatalf("%s has no %s", function, name)
	}
	return found
}

func (b build) optimized() bool { return !strings.Contains(b.variant, "noopt") }

// spell writes where pieces are: by their order among the ABI's registers, or on the stack.
func (b build) spell(pieces []Piece) (s string) {
	for _, p := range pieces {
		switch p.Kind {
		case InRegister:
			s += fmt.Sprint("r", slices.Index(b.CPU.IntArgs, p.Reg))
		case InFloatRegister:
			s += fmt.Sprint("f", p.Reg)
		case InFrame:
			s += fmt.Sprint("@", p.Offset-b.CPU.FirstArgAt)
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
		leaf := b.CPU.IntArgNames[0]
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

func TestDeclarationsSayWhereVariablesLive(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		if v := b.declared(t, "main.escapes", "local"); !v.Indirect || v.Type.Name != "int" {
			t.Errorf("a local on the heap is %+v", v)
		}
		p := b.declared(t, "main.padded", "p")
		if !p.Param || b.optimized() && (len(p.Spans) == 0 || b.spell(p.Spans[0].Pieces) != "r0r1r2") {
			t.Errorf("a struct with padding is %+v", p)
		}
		captured, err := b.Captured(onlyFunc(t, b.Binary, "main.closure.func1"))
		if got := fmt.Sprint(captured); err != nil || b.GoMinor >= 23 && !strings.HasPrefix(got, "[{&count *int 8 false} {base int 16 false}") {
			t.Errorf("the closure captures %s: %v", got, err)
		}
		captured, err = b.Captured(onlyFunc(t, b.Binary, "main.copies.func1"))
		if got := fmt.Sprint(captured); err != nil || b.GoMinor >= 23 && !strings.Contains(got, "{sent bool 16 false} {&shared *int 24 false}") {
			t.Errorf("the closure with copies captures %s: %v", got, err)
		}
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
