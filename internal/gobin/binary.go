// Package gobin reads a Go executable: its functions, lines, instructions,
// variables and types.
//
// Names, lines and inline trees come from pclntab, which stripping leaves.
// DWARF adds variables, and is mapped only when a method needs it. Addresses
// are link-time virtual addresses. Every method is safe for concurrent use,
// and what it returns is shared and read-only. The file is untrusted: a method
// with no error to return answers nothing when the file is at fault.
package gobin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/osfile"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// Why a binary, or a part of it, cannot be read.
var (
	ErrNotGo       = errors.New("not a Go executable")
	ErrUnsupported = errors.New("unsupported build")
	ErrMalformed   = image.ErrMalformed
	ErrNoDebugInfo = errors.New("the build has no debug info")
	ErrChanged     = errors.New("the executable was overwritten after it was opened")
)

// DefaultCacheBytes bounds the cache when Options do not.
const DefaultCacheBytes = 2 << 30

// Options say where debug info comes from and goes.
type Options struct {
	// CacheDir keeps inflated DWARF across restarts, in at most CacheBytes.
	// Without it, DWARF goes to a temporary file that lasts until Close.
	CacheDir   string
	CacheBytes int64
	// DebugFile is the unstripped twin or the debug file of a stripped build.
	// Open fails with ErrMismatch unless it provably belongs to the build.
	DebugFile string
}

// Binary is an open Go executable.
type Binary struct {
	Hash      string // the file's SHA-256, in hex
	Arch      string // "amd64" or "arm64"
	CPU       *arch.Arch
	GoVersion string
	GoMinor   int
	Untested  bool            // built by a Go newer than any that we know
	Info      debug.BuildInfo // modules and settings; empty for some build systems

	// Lookups that a decoder repeats are answered without mu.
	frames frameCache
	types  sync.Map // descriptor's address → *Type

	mu    sync.Mutex
	file  *os.File
	stamp osfile.Stamp
	err   error // once closed or changed
	image *image.Image
	table *pcln.Table

	wrapperID  uint8
	runtimeDir string

	debugImage *image.Image // where DWARF is, or nil
	debugData  [8]uint64    // where the program that it describes has its variables, as pcln.Module.Data
	cache      dwarfmap.Cache
	typeBytes  budget
	dieTypes   map[dwarfmap.Offset]*Type
	working
}

// working is what Release drops.
type working struct {
	dwarfData *dwarfmap.Data
	dwarfErr  error
	packages  map[string]string
	edges     []uint64 // of variables

	funcs      map[int]*Func
	paths      map[pcln.FileID]string
	names      map[uint32]string
	textBytes  budget
	bodies     map[int]*Body
	bodyInsts  int
	fileLines  map[string]*fileLines
	funcIndex  index
	callIndex  index
	typeIndex  index
	signatures map[int]*Signature

	pointerSearches map[string][]*Type
}

// Open reads the executable in f, which the caller may then close.
func Open(f *os.File, o Options) (*Binary, error) {
	own, err := osfile.Dup(f)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", f.Name(), err)
	}
	b := &Binary{file: own, dieTypes: map[dwarfmap.Offset]*Type{}}
	b.cache.Dir, b.cache.Limit = o.CacheDir, cmp.Or(o.CacheBytes, DefaultCacheBytes)
	b.reset()
	err = image.Guard(b.open)
	if err == nil && o.DebugFile != "" && !b.HasDWARF() {
		err = b.UseDebugFile(o.DebugFile)
	}
	if err != nil {
		_ = b.Close() // the first error says more
		return nil, err
	}
	return b, nil
}

func (b *Binary) open() (err error) {
	if b.stamp, err = osfile.StampOf(b.file); err != nil {
		return err
	}
	switch b.image, err = image.Map(b.file); {
	case errors.Is(err, image.ErrNotELF):
		return ErrNotGo
	case errors.Is(err, image.ErrClass):
		return fmt.Errorf("%w: only amd64 and arm64 programs can be probed, and this is %w", ErrUnsupported, err)
	case err != nil:
		return err
	}
	if err := b.readBuildInfo(); err != nil {
		return err
	}
	if b.CPU = arch.Of(b.image.Machine); b.CPU == nil {
		return fmt.Errorf("%w: only amd64 and arm64 programs can be probed, and this is for %v", ErrUnsupported, b.image.Machine)
	}
	b.Arch, b.table = b.CPU.Name, pcln.Find(b.image, b.GoMinor)
	b.findRuntime()
	if b.Hash, err = hashOf(b.file); err != nil {
		return err
	}
	if b.cache.Key = b.Hash; dwarfmap.Present(b.image) {
		b.debugImage, b.debugData = b.image, b.table.Data
	}
	if now, err := osfile.StampOf(b.file); err != nil || now.Size != b.stamp.Size || !now.Modified.Equal(b.stamp.Modified) {
		return cmp.Or(err, ErrChanged)
	}
	return nil
}

// do runs read with the lock held, and vouches for what it read.
func (b *Binary) do(read func() error) error {
	b.lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return b.err
	}
	err := image.Guard(read)
	return cmp.Or(b.unchanged(), err)
}

// lock tries for a while before it sleeps. Most reads take microseconds, and a goroutine
// that has slept can wait a millisecond for a processor, in a daemon that lets its timers run late.
func (b *Binary) lock() {
	const tries = 500
	for range tries {
		if b.mu.TryLock() {
			return
		}
		runtime.Gosched()
	}
	b.mu.Lock()
}

// get is do for a read that has a result.
func get[T any](b *Binary, read func() T) (result T, err error) {
	if err = b.do(func() error { result = read(); return nil }); err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// Err returns ErrChanged if the file no longer has the contents that Hash
// names, and os.ErrClosed after Close. The build must then be opened again.
func (b *Binary) Err() error { return b.do(func() error { return nil }) }

// unchanged hashes the file again when its stamp has moved, since a deploy
// that only deletes or renames it moves the stamp too.
func (b *Binary) unchanged() error {
	now, err := osfile.StampOf(b.file)
	if err != nil || now == b.stamp {
		return err
	}
	if hash, err := hashOf(b.file); err != nil || hash != b.Hash {
		b.err = ErrChanged
	}
	b.stamp = now
	return b.err
}

func hashOf(f *os.File) (string, error) {
	h := sha256.New()
	_, err := io.CopyBuffer(h, io.NewSectionReader(f, 0, image.MaxSize+1), make([]byte, 256<<10))
	return hex.EncodeToString(h.Sum(nil)), err
}

func (b *Binary) reset() {
	if b.dwarfData != nil {
		b.dwarfData.Close()
	}
	b.working = working{
		funcs: map[int]*Func{}, paths: map[pcln.FileID]string{}, names: map[uint32]string{}, bodies: map[int]*Body{},
		fileLines: map[string]*fileLines{}, signatures: map[int]*Signature{},
	}
	b.frames.clear()
}

// Release lets go of DWARF and of all that can be read again. Whatever has
// been handed out stays valid.
func (b *Binary) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reset(); b.err == nil {
		b.image.Release()
	}
}

// Close frees the binary. Of the types handed out, what was not yet resolved is then invalid.
func (b *Binary) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if errors.Is(b.err, os.ErrClosed) {
		return nil
	}
	b.err = os.ErrClosed
	b.reset()
	errs := []error{b.cache.Close(), b.file.Close()}
	for _, m := range slices.Compact([]*image.Image{b.image, b.debugImage}) {
		if m != nil {
			errs = append(errs, m.Close())
		}
	}
	return errors.Join(errs...)
}

// Read returns the n bytes that the file holds for addr. Pointers have their link-time values.
func (b *Binary) Read(addr uint64, n int) ([]byte, error) {
	return get(b, func() []byte {
		data := slices.Clone(b.image.At(addr, uint64(n)))
		if b.table.Search(addr) < 0 {
			for off := -addr % 8; off+8 <= uint64(n); off += 8 {
				binary.LittleEndian.PutUint64(data[off:], b.image.Pointer(addr+off))
			}
		}
		return data
	})
}

// Constant returns the n bytes at addr, if the program cannot change them.
func (b *Binary) Constant(addr uint64, n int) []byte {
	data, _ := get(b, func() []byte {
		for start, data := range b.image.ReadOnly() {
			if addr >= start && addr-start <= uint64(len(data)) && uint64(n) <= uint64(len(data))-(addr-start) {
				return slices.Clone(data[addr-start:][:n])
			}
		}
		return nil
	})
	return data
}

// FindConstant returns an address at which the program has some bytes that it cannot change, or 0.
func (b *Binary) FindConstant(text string) uint64 {
	addr, _ := get(b, func() uint64 {
		if s := b.image.Section(".rodata"); s != nil {
			if i := bytes.Index(b.image.Contents(s), []byte(text)); i >= 0 {
				return s.Addr + uint64(i)
			}
		}
		return 0
	})
	return addr
}

// Extent returns the addresses between which the executable is loaded.
func (b *Binary) Extent() (start, end uint64) {
	segments := b.image.Segments
	last := segments[len(segments)-1]
	return segments[0].Vaddr, last.Vaddr + last.Memsz
}

// FileOffset returns where in the file addr lies, which is how uprobes name a site.
func (b *Binary) FileOffset(addr uint64) (uint64, error) {
	off, ok := b.image.Offset(addr)
	if !ok {
		return 0, fmt.Errorf("the file does not hold the address %#x", addr)
	}
	return off, nil
}

// FusesFloats reports whether the compiler may have rounded x*y+z once.
func (b *Binary) FusesFloats() bool {
	hasFMA := func(s debug.BuildSetting) bool { return s.Key == "GOAMD64" && s.Value >= "v3" }
	return b.CPU.Fuses || slices.ContainsFunc(b.Info.Settings, hasFMA)
}
