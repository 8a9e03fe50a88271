package gobin

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestATwinLinkedWithoutStrippingGivesVariables(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		if _, err := b.Declarations(onlyFunc(t, b.Binary, "main.(*Cart).Add")); b.HasDWARF() || !errors.Is(err, ErrNoDebugInfo) {
			t.Fatalf("a stripped build's variables: %v", err)
		}
		must(t, b.UseDebugFile(fixture.Build(t, shapesDir, fixture.Variant(b.variant))))
		b.checkParameters(t)
		addr, _, _ := b.Global("main", "Answer")
		if data, err := b.Read(addr, 8); err != nil || data[0] != 42 {
			t.Errorf("main.Answer, at %#x, holds %v: %v", addr, data, err)
		}
	}, fixture.Stripped())
}

func (b build) checkParameters(t *testing.T) {
	t.Helper()
	for _, name := range []string{"c", "item", "qty"} {
		if v := b.declared(t, "main.(*Cart).Add", name); !v.Param {
			t.Errorf("%s is %+v", name, v)
		}
	}
}

// edited builds the shapes with one change to their source.
func edited(t *testing.T, file, old, replacement string, opts ...fixture.Option) string {
	dir := filepath.Join(t.TempDir(), "shapes")
	must(t, os.CopyFS(dir, os.DirFS(shapesDir)))
	source, err := os.ReadFile(filepath.Join(dir, file))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(string(source), old, replacement)), 0o644))
	path := fixture.Build(t, dir, append(opts, fixture.Flags("-trimpath"))...)
	t.Cleanup(func() { must(t, os.RemoveAll(filepath.Dir(path))) })
	return path
}

// split does as distributions do, and returns the stripped program and its debug file.
func split(t *testing.T, path string, link bool) (program, debugFile string) {
	program = copyOf(t, path)
	debugFile = program + ".debug"
	run(t, exec.Command("objcopy", "--only-keep-debug", program, debugFile))
	run(t, exec.Command("strip", program))
	if link {
		run(t, exec.Command("objcopy", "--add-gnu-debuglink="+debugFile, program))
	}
	return program, debugFile
}

func TestAnotherBuildsDebugFileIsRefusedWithWhatDiffers(t *testing.T) {
	trimpath, sameID := fixture.Flags("-trimpath"), fixture.LDFlags("-buildid=redacted", "-B 0x1234")
	stripped := fixture.Build(t, shapesDir, trimpath, fixture.Stripped())
	_, otherDebug := split(t, edited(t, "main.go", "v * 3", "v * 5"), false)
	stamped, _ := split(t, fixture.Build(t, shapesDir, trimpath, sameID), false)
	_, stampedDebug := split(t, edited(t, "main.go", "v * 3", "v * 5", sameID), false)
	for _, c := range []struct{ program, debugFile, want string }{
		{stripped, edited(t, "main.go", "v * 3", "v * 5"), "code for main.shadows"},
		{stripped, edited(t, "main.go", "qty", "num"), "other source"},
		{stripped, edited(t, "lib.v2/lib.go", "// Logger has", "\n// Logger has"), "line numbers"},
		{stripped, fixture.Build(t, shapesDir), "-trimpath"},
		{stripped, fixture.Build(t, shapesDir, fixture.Arch("arm64")), "AARCH64"},
		{stripped, stripped, "no DWARF"},
		{stripped, shapesDir + "/main.go", "not an ELF"},
		{stripped, otherDebug, "Go build ID"},
		{stamped, stampedDebug, "no code to compare"},
	} {
		b := openPath(t, c.program, Options{})
		if err := b.UseDebugFile(c.debugFile); !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), c.want) || b.HasDWARF() {
			t.Errorf("want a refusal with %q, got %v", c.want, err)
		}
	}
}

func TestASplitDebugFileIsAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		opts []fixture.Option
		link bool
	}{
		"by Go's build ID":  {nil, false},
		"by .gnu_debuglink": {[]fixture.Option{fixture.Flags("-trimpath"), fixture.LDFlags("-buildid=redacted", "-B 0x1234")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			program, debugFile := split(t, fixture.Build(t, shapesDir, c.opts...), c.link)
			b := build{Binary: openPath(t, program, Options{DebugFile: debugFile})}
			b.checkParameters(t)
			if ids := b.IDs(); c.link && (ids.Link != "program.debug" || ids.GNU != "1234") {
				t.Errorf("its IDs are %+v", ids)
			}
		})
	}
}
