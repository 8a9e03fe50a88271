package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

// plainShapes returns the fixture with its DWARF uncompressed, so that a change to one byte reaches the reader.
func plainShapes(t testing.TB) ([]byte, *elf.File) {
	data, err := os.ReadFile(fixture.Build(t, shapesDir, fixture.LDFlags("-compressdwarf=false")))
	must(t, err)
	f, err := elf.NewFile(bytes.NewReader(data))
	must(t, err)
	return data, f
}

// exercise calls all of a Binary as a planner and a decoder would, on package main.
func exercise(b *Binary) {
	_, _ = b.Survey(func(Symbol) {})
	b.RuntimeLayout()
	b.IDs()
	b.Members("main")
	_, _ = b.FuncsInlining("main.clamp")
	seen := map[*Type]bool{}
	var walk func(t *Type)
	walk = func(t *Type) {
		if t == nil || seen[t] || len(seen) > 2000 {
			return
		}
		seen[t] = true
		b.Constants(t)
		walk(t.Elem())
		walk(t.Key())
		for _, f := range t.Fields() {
			walk(f.Type)
		}
	}
	_, global, _ := b.Global(libPath, "Verbose")
	walk(global)
	files := map[string]bool{}
	for f := range b.Funcs() {
		if f.Package() == "main" {
			files[f.File] = true
			_, _ = b.Signature(f)
			_, _ = b.StackMaps(f)
			vars, _ := b.Declarations(f)
			for _, v := range vars {
				walk(v.Type)
			}
			_, _ = b.Captured(f)
			b.ArgWords(f)
		}
	}
	for file := range files {
		lines, _ := b.Lines(file)
		for _, line := range lines {
			_, _ = b.FuncsOnLines(file, line, line)
		}
	}
}

// survive reads a damaged file, which may fail but not crash, hang or take much memory.
func survive(t testing.TB, path string) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	if b, err := Open(f, Options{}); err == nil {
		exercise(b)
		must(t, b.Close())
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 512<<20 {
		t.Errorf("reading it allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

// damager applies edits to some sections of one file, and undoes them.
type damager struct {
	original []byte
	file     *os.File
	sections []*elf.Section
}

func newDamager(t testing.TB, prefixes ...string) *damager {
	data, parsed := plainShapes(t)
	f, err := os.OpenFile(fileOfBytes(t, data), os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	d := &damager{original: data, file: f}
	for _, s := range parsed.Sections {
		for _, prefix := range prefixes {
			if strings.HasPrefix(s.Name, prefix) && s.Type != elf.SHT_NOBITS && s.FileSize > 0 {
				d.sections = append(d.sections, s)
			}
		}
	}
	return d
}

// try reads each 8 bytes of edits as a section, a distance from its end, where package main is, and new bytes.
func (d *damager) try(t testing.TB, edits []byte) {
	for i := 0; i+8 <= min(len(edits), 512); i += 8 {
		s := d.sections[int(edits[i])%len(d.sections)]
		back := uint64(binary.LittleEndian.Uint32(edits[i+1:])>>(edits[i]/8)) % s.FileSize
		_, err := d.file.WriteAt(edits[i+6:][:1+edits[i+5]%2], int64(s.Offset+s.FileSize-1-back))
		must(t, err)
	}
	survive(t, d.file.Name())
	_, err := d.file.WriteAt(d.original, 0)
	must(t, err)
}

func fuzzSections(f *testing.F, prefixes ...string) {
	rng := rand.NewChaCha8([32]byte{})
	for n := range 24 {
		edits := make([]byte, 8<<(n%6))
		_, _ = rng.Read(edits)
		f.Add(edits)
	}
	d := newDamager(f, prefixes...)
	f.Fuzz(func(t *testing.T, edits []byte) { d.try(t, edits) })
}

func FuzzPclntab(f *testing.F) {
	fuzzSections(f, ".gopclntab", ".go.", ".text", ".rodata", ".typelink", ".note", ".shstrtab")
}

func FuzzDWARF(f *testing.F) { fuzzSections(f, ".debug_") }

func TestWhatCannotBeReadIsRefusedByName(t *testing.T) {
	data, parsed := plainShapes(t)
	patched := func(offset uint64, with string) string {
		changed := bytes.Clone(data)
		copy(changed[offset:], with)
		return fileOfBytes(t, changed)
	}
	info := parsed.Section(".go.buildinfo").Offset
	huge := fileOfBytes(t, data)
	must(t, os.Truncate(huge, image.MaxSize+1))
	for path, want := range map[string]string{
		fileOfBytes(t, nil):                             "not a Go executable",
		fileOfBytes(t, bytes.Repeat([]byte("#!"), 100)): "not a Go executable",
		"/bin/sh":                     "not a Go executable",
		t.TempDir():                   "not a Go executable",
		fileOfBytes(t, data[:info/2]): "cut short",
		huge:                          "over the limit",
		patched(elf.EI_CLASS, "\x01"): "only amd64 and arm64",
		patched(18, "\xf3\x00"):       "RISCV",
		patched(info+15, "\x00"):      "older than 1.18",
		patched(info+33, "go1.17"):    "1.18 or later",
		patched(parsed.Section(".gopclntab").Offset, "x"): "function table",
	} {
		if _, err := tryOpen(t, path, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for size := len(data); size > 0; size -= len(data)/16 + 1 {
		survive(t, fileOfBytes(t, data[:size]))
	}
}

func TestANewerGoIsMarkedUntested(t *testing.T) {
	data, err := os.ReadFile(fixture.Build(t, shapesDir, fixture.Go(fixture.Newest)))
	must(t, err)
	b := openPath(t, fileOfBytes(t, bytes.ReplaceAll(data, []byte("go"+fixture.Newest), []byte("go1.99"))), Options{})
	if !b.Untested || b.GoMinor != 99 {
		t.Errorf("got %s, untested: %v", b.GoVersion, b.Untested)
	}
}

func TestSectionHeadersAreNotNeeded(t *testing.T) {
	data, _ := plainShapes(t)
	clear(data[0x28:0x30]) // e_shoff
	clear(data[0x3c:0x40]) // e_shnum, e_shstrndx
	checkCart(t, build{Binary: openPath(t, fileOfBytes(t, data), Options{})})
}

func TestNamesThatOverlapAreRefused(t *testing.T) {
	data, parsed := plainShapes(t)
	table := data[parsed.Section(".gopclntab").Offset:]
	names := table[binary.LittleEndian.Uint64(table[32:]):binary.LittleEndian.Uint64(table[40:])]
	for i := range len(bytes.TrimRight(names, "\x00")) {
		names[i] = 'x' // each name now runs to the end of them all
	}
	if _, err := tryOpen(t, fileOfBytes(t, data), Options{}); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), "far more memory") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedDebugInfoFailsOnlyWhatNeedsIt(t *testing.T) {
	data, err := os.ReadFile(fixture.Build(t, shapesDir))
	must(t, err)
	parsed, err := elf.NewFile(bytes.NewReader(data))
	must(t, err)
	info := parsed.Section(".debug_info")
	for offset, want := range map[uint64]string{
		info.Offset + 11:                "inflate to over", // its inflated size
		info.Offset + info.FileSize/2:   "does not inflate",
		info.Offset + info.FileSize - 1: "checksum",
	} {
		changed := bytes.Clone(data)
		changed[offset] ^= 0x40
		b := openPath(t, fileOfBytes(t, changed), Options{})
		if _, err := b.Signature(onlyFunc(t, b, "main.use")); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnOverwrittenFileIsNeverMistakenForTheBuild(t *testing.T) {
	original := fixture.Build(t, shapesDir)
	data, err := os.ReadFile(original)
	must(t, err)
	for name, c := range map[string]struct {
		change func(path string) error
		want   error
	}{
		"truncated": {func(path string) error { return os.Truncate(path, 0) }, ErrChanged},
		"overwritten": {func(path string) error {
			return os.WriteFile(path, bytes.ReplaceAll(data, []byte("Cart"), []byte("Dart")), 0)
		}, ErrChanged},
		"rewritten": {func(path string) error { return os.WriteFile(path, data, 0) }, nil},
		"deleted":   {os.Remove, nil},
	} {
		t.Run(name, func(t *testing.T) {
			path, cache := copyOf(t, original), t.TempDir()
			b := openPath(t, path, Options{CacheDir: cache})
			use := onlyFunc(t, b, "main.use")
			must(t, c.change(path))
			if _, err := b.Signature(use); !errors.Is(err, c.want) || !errors.Is(b.Err(), c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			exercise(b)
			must(t, b.Close())
			if kept, _ := filepath.Glob(cache + "/*"); (len(kept) == 1) != (c.want == nil) {
				t.Errorf("the cache holds %v", kept)
			}
		})
	}
}
