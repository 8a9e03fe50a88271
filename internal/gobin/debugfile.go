package gobin

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"syscall"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
)

// ErrMismatch means that a debug file is not shown to belong to a build.
var ErrMismatch = errors.New("the debug file does not belong to this build")

// HasDWARF reports whether variables have names and locations.
func (b *Binary) HasDWARF() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.debugImage != nil
}

func (b *Binary) dwarf() *dwarfmap.Data {
	if b.debugImage == nil {
		image.Fail(ErrNoDebugInfo)
	}
	if b.dwarfData == nil && b.dwarfErr == nil {
		b.dwarfData, b.dwarfErr = b.cache.Load(b.debugImage, b.vouchFor)
		b.debugImage.Release()
	}
	if err := b.dwarfErr; err != nil {
		if !errors.Is(err, ErrMalformed) {
			b.dwarfErr = nil // such as a full disk, which may pass
		}
		image.Fail(err)
	}
	return b.dwarfData
}

// vouchFor decides whether freshly inflated DWARF may be used and kept.
func (b *Binary) vouchFor(d *dwarfmap.Data) error {
	if b.debugImage == b.image {
		return b.unchanged()
	}
	return b.sameFunctions(d)
}

// UseDebugFile takes DWARF from the unstripped twin or the debug file of a
// stripped build. It fails with ErrMismatch, and says what differs, unless the
// file provably belongs to the build. A build that has DWARF keeps its own.
func (b *Binary) UseDebugFile(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hold us up
	if err != nil {
		return err
	}
	defer f.Close()
	m, err := image.Map(f)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	kept := false
	err = b.do(func() error {
		data, err := b.belongs(m)
		if err != nil || b.debugImage != nil {
			return err
		}
		hash, err := hashOf(f)
		if err != nil {
			return err
		}
		b.debugImage, b.debugData, b.cache.Key = m, data, b.Hash+"-"+hash[:16]
		b.reset() // signatures and sites were worked out without it
		if err := image.Guard(func() error { b.dwarf(); return nil }); err != nil {
			b.debugImage, b.dwarfErr = nil, nil
			return err
		}
		kept = true
		return nil
	})
	if !kept {
		err = errors.Join(err, m.Close())
	}
	return err
}

func mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMismatch, fmt.Sprintf(format, args...))
}

// belongs compares what the files hold besides DWARF, and returns where m has the segments of variables.
func (b *Binary) belongs(m *image.Image) (data [8]uint64, err error) {
	switch {
	case m.Machine != b.image.Machine:
		return data, mismatch("it is for %v, and the build for %v", m.Machine, b.image.Machine)
	case !dwarfmap.Present(m):
		return data, mismatch("it has no DWARF; link it without -s and -w")
	case m.Section(".text") != nil:
		return b.sameProgram(m)
	}
	return b.table.Data, b.sameIDs(m)
}

// sameIDs serves a file that holds only debug info.
func (b *Binary) sameIDs(m *image.Image) error {
	ours, theirs := idsOf(b.image), idsOf(m)
	switch {
	case ours.Link != "" && crc32.ChecksumIEEE(m.Data) == ours.linkChecksum:
		return nil
	case ours.Go != "" && theirs.Go != "" && ours.Go != theirs.Go:
		return mismatch("its Go build ID is %q, and the build's %q", theirs.Go, ours.Go)
	case ours.GNU != "" && theirs.GNU != "" && ours.GNU != theirs.GNU:
		return mismatch("its build ID is %s, and the build's %s", theirs.GNU, ours.GNU)
	case ours.Go != "" && theirs.Go != "":
		return nil
	}
	// A GNU build ID alone proves nothing: Go derives it from its own, blank or not.
	return mismatch(
		"it has no code to compare, no Go build ID in common, and no .gnu_debuglink names it; supply the whole unstripped executable")
}

// sameFunctions checks that DWARF describes the functions of pclntab.
func (b *Binary) sameFunctions(d *dwarfmap.Data) error {
	n := 0
	for e := range d.Funcs() {
		name := e.Name
		if e.Origin != 0 { // d is not yet the Binary's
			name = d.Entry(e.Origin).Name
		}
		i := b.table.Search(e.Low)
		if i < 0 {
			return mismatch("it has %s at %#x, where the build has no function", name, e.Low)
		}
		f := b.table.Func(i)
		if end := f.SPDeltas().End(); f.Entry != e.Low || end != 0 && end != e.High || !sameFunction(name, f.Name()) {
			return mismatch("it has %s at %#x-%#x, where the build has %s at %#x-%#x", name, e.Low, e.High, f.Name(), f.Entry, end)
		}
		n++
	}
	if n < b.table.Len()/2 {
		return mismatch("it describes %d of the build's %d functions", n, b.table.Len())
	}
	return nil
}

// IDs are the names by which a build's debug file can be looked up.
type IDs struct {
	GNU  string // the GNU build ID, in hex
	Go   string // Go's build ID, if it is one that the go command made
	Link string // the file name in .gnu_debuglink

	linkChecksum uint32
}

// IDs returns those that the build has.
func (b *Binary) IDs() IDs {
	ids, _ := get(b, func() IDs { return idsOf(b.image) })
	return ids
}

func idsOf(m *image.Image) (ids IDs) {
	note := func(section string) []byte {
		s := m.Section(section)
		if s == nil {
			return nil
		}
		data := m.Contents(s)
		sizes := image.Records[uint32](data, 2)
		return data[12+(sizes[0]+3)&^3:][:min(sizes[1], 256)]
	}
	ids.GNU = hex.EncodeToString(note(".note.gnu.build-id"))
	if id := note(".note.go.buildid"); bytes.Count(id, []byte("/")) == 3 { // Bazel's is "redacted"
		ids.Go = string(id)
	}
	if s := m.Section(".gnu_debuglink"); s != nil && s.Size < 1024 {
		data := m.Contents(s)
		ids.Link, ids.linkChecksum = string(image.CString(data)), image.Records[uint32](data[len(data)-4:], 1)[0]
	}
	return ids
}
