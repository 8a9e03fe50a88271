// Package image maps a 64-bit little-endian ELF file and reads it by address.
//
// The file is untrusted. Here and in the readers built on it, a read out of
// bounds panics, and one from a truncated file faults: call them under Guard.
package image

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/borescope/borescope/internal/gobin/osfile"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 4 << 30

// Why a file cannot be read.
var (
	ErrNotELF    = errors.New("not an ELF file")
	ErrClass     = errors.New("not a 64-bit little-endian file")
	ErrMalformed = errors.New("the file is damaged")
)

// Image is a mapped ELF file.
type Image struct {
	Data     []byte
	Machine  elf.Machine
	Segments []elf.Prog64 // the loadable ones
	Sections []Section

	dynamic     elf.Prog64
	relocations *relocations
}

// Section is a section's header with its name.
type Section struct {
	Name string
	elf.Section64
}

// Map maps f, which may then be closed.
func Map(f *os.File) (*Image, error) {
	st, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !st.Mode().IsRegular() || st.Size() < int64(binary.Size(elf.Header64{})):
		return nil, ErrNotELF
	case st.Size() > MaxSize:
		return nil, fmt.Errorf("the file has %d bytes, over the limit of %d GiB", st.Size(), MaxSize>>30)
	}
	data, err := osfile.Map(f, st.Size())
	if err != nil {
		return nil, fmt.Errorf("mapping the file: %w", err)
	}
	m := &Image{Data: data}
	if err := Guard(m.parse); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// Close unmaps the file.
func (m *Image) Close() error {
	data := m.Data
	m.Data, m.relocations = nil, nil
	return osfile.Unmap(data)
}

// Release gives back the memory that reading took. The image stays usable.
func (m *Image) Release() {
	m.relocations = nil
	osfile.Release(m.Data)
}

func (m *Image) parse() error {
	if !bytes.HasPrefix(m.Data, []byte(elf.ELFMAG)) {
		return ErrNotELF
	}
	if elf.Class(m.Data[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(m.Data[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return ErrClass
	}
	h := Records[elf.Header64](m.Data, 1)[0]
	m.Machine = elf.Machine(h.Machine)
	for _, p := range Records[elf.Prog64](m.Data[h.Phoff:], int(h.Phnum)) {
		switch elf.ProgType(p.Type) {
		case elf.PT_LOAD:
			m.Segments = append(m.Segments, p)
		case elf.PT_DYNAMIC:
			m.dynamic = p
		default:
		}
	}
	if len(m.Segments) > 64 {
		Failf("it has %d loadable segments", len(m.Segments))
	}
	// A program runs without section headers, so their loss is no error.
	_ = Guard(func() error {
		headers := Records[elf.Section64](m.Data[h.Shoff:], int(h.Shnum))
		names := m.Contents(&Section{Section64: headers[h.Shstrndx]})
		for _, s := range headers {
			name := names[s.Name:]
			name, _, _ = bytes.Cut(name[:min(len(name), 64)], []byte{0})
			m.Sections = append(m.Sections, Section{string(name), s})
		}
		return nil
	})
	return nil
}

// Records decodes n fixed-size records from the start of data.
func Records[T any](data []byte, n int) []T {
	records := make([]T, n)
	if _, err := binary.Decode(data, binary.LittleEndian, records); err != nil {
		Failf("a table runs past its end")
	}
	return records
}

// Section returns the named section, or nil if it is absent or has no contents.
func (m *Image) Section(name string) *Section {
	for i := range m.Sections {
		if s := &m.Sections[i]; s.Name == name && elf.SectionType(s.Type) != elf.SHT_NOBITS {
			return s
		}
	}
	return nil
}

// Contents returns a section's bytes as they are in the file.
func (m *Image) Contents(s *Section) []byte { return m.Data[s.Off:][:s.Size:s.Size] }

// Segment returns the bytes that the file holds for a segment.
func (m *Image) Segment(p elf.Prog64) []byte {
	if size := uint64(len(m.Data)); p.Off > size || p.Filesz > size-p.Off {
		Failf("it is cut short at %d bytes", size)
	}
	return m.Data[p.Off:][:p.Filesz:p.Filesz]
}

// ReadOnly yields the address and the bytes of each segment that is not writable.
func (m *Image) ReadOnly() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for _, p := range m.Segments {
			if elf.ProgFlag(p.Flags)&elf.PF_W == 0 && !yield(p.Vaddr, m.Segment(p)) {
				return
			}
		}
	}
}

func (m *Image) segmentAt(addr uint64) *elf.Prog64 {
	for i := range m.Segments {
		if p := &m.Segments[i]; addr-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// Offset returns where in the file addr lies.
func (m *Image) Offset(addr uint64) (uint64, bool) {
	if p := m.segmentAt(addr); p != nil {
		return p.Off + addr - p.Vaddr, true
	}
	return 0, false
}

// From returns the bytes from addr to the end of its segment, or nil.
func (m *Image) From(addr uint64) []byte {
	if p := m.segmentAt(addr); p != nil {
		return m.Segment(*p)[addr-p.Vaddr:]
	}
	return nil
}

// At returns the n bytes at addr.
func (m *Image) At(addr, n uint64) []byte {
	data := m.From(addr)
	if n > uint64(len(data)) {
		Failf("it does not hold the %d bytes at %#x", n, addr)
	}
	return data[:n:n]
}

// Uint16 reads the integer at addr.
func (m *Image) Uint16(addr uint64) uint16 { return binary.LittleEndian.Uint16(m.At(addr, 2)) }

// Uint32 reads the integer at addr.
func (m *Image) Uint32(addr uint64) uint32 { return binary.LittleEndian.Uint32(m.At(addr, 4)) }

// Uint64 reads the integer at addr.
func (m *Image) Uint64(addr uint64) uint64 { return binary.LittleEndian.Uint64(m.At(addr, 8)) }

// CString returns the bytes before the first NUL.
func CString(data []byte) []byte { return data[:bytes.IndexByte(data, 0)] }

type failure struct{ error }

// Fail ends the enclosing Guard with err.
func Fail(err error) { panic(failure{err}) }

// Failf ends the enclosing Guard with an ErrMalformed.
func Failf(format string, args ...any) {
	Fail(fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)))
}

// Guard runs read, and turns what a bad file does to it into an error.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		case runtime.Error:
			err = fmt.Errorf("%w: %w", ErrMalformed, p)
		default:
			err = fmt.Errorf("%w: %v", ErrMalformed, p)
		}
	}()
	return read()
}
