package dwarfmap

import (
	"bufio"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/osfile"
)

// Limits on inflated debug info. Real sections inflate less than tenfold.
const (
	maxInflated = 2 << 30
	maxRatio    = 32
)

// header starts the file, and is written last. The parts follow it in order.
type header struct {
	Magic [8]byte
	Sizes [parts]uint64
}

var (
	magic      = [8]byte{'b', 's', 'd', 'w', 'a', 'r', 'f', '2'}
	headerSize = uint64(binary.Size(header{}))
)

// Present reports whether an ELF file has DWARF.
func Present(m *image.Image) bool { return section(m, "info") != nil }

func section(m *image.Image, name string) *image.Section {
	if s := m.Section(".debug_" + name); s != nil {
		return s
	}
	return m.Section(".zdebug_" + name) // up to Go 1.18
}

// source is a section as the ELF file holds it.
type source struct {
	data        []byte
	size        uint64
	compression elf.CompressionType // 0 for none
}

func sourceOf(m *image.Image, name string) source {
	s := section(m, name)
	if s == nil {
		return source{}
	}
	data := m.Contents(s)
	switch {
	case elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED != 0:
		h := image.Records[elf.Chdr64](data, 1)[0]
		return source{data[binary.Size(h):], h.Size, elf.CompressionType(h.Type)}
	case s.Name[1] == 'z' && bytes.HasPrefix(data, []byte("ZLIB")):
		return source{data[12:], binary.BigEndian.Uint64(data[4:]), elf.COMPRESS_ZLIB}
	}
	return source{data: data, size: s.Size}
}

func (s source) inflate(w io.Writer) error {
	var r io.Reader = bytes.NewReader(s.data)
	switch s.compression {
	case 0:
	case elf.COMPRESS_ZLIB:
		z, err := zlib.NewReader(r)
		if err != nil {
			return err
		}
		r = z
	case elf.COMPRESS_ZSTD:
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return err
		}
		defer z.Close()
		r = z
	default:
		return fmt.Errorf("unknown compression %d", s.compression)
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	if _, err := io.CopyN(buffered, r, int64(s.size)); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, r, 1); !errors.Is(err, io.EOF) { // the checksum is read at the end
		return cmp.Or(err, errors.New("it is longer than it says"))
	}
	return buffered.Flush()
}

// write fills f with the DWARF of m, inflated as a stream, and its indexes.
func write(f *os.File, m *image.Image) error {
	h := header{Magic: magic}
	var sources [indexFuncs]source
	end := headerSize
	for i, name := range sectionNames {
		sources[i] = sourceOf(m, name)
		h.Sizes[i] = sources[i].size
		limit := min(maxInflated, maxRatio*uint64(len(m.Data))+1<<20)
		if end += h.Sizes[i]; h.Sizes[i] > limit || end > limit {
			image.Failf("its debug info would inflate to over %d MiB", limit>>20)
		}
	}
	var group errgroup.Group
	group.SetLimit(2)
	off := headerSize
	for i, s := range sources {
		w := io.NewOffsetWriter(f, int64(off))
		off += s.size
		group.Go(func() error {
			err := image.Guard(func() error { return s.inflate(w) })
			if _, ofDisk := errors.AsType[*os.PathError](err); ofDisk || err == nil || errors.Is(err, image.ErrMalformed) {
				return err
			}
			return fmt.Errorf("%w: .debug_%s does not inflate: %w", image.ErrMalformed, sectionNames[i], err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	d, err := mapParts(f, h)
	if err != nil {
		return err
	}
	defer d.Close()
	w := bufio.NewWriter(io.NewOffsetWriter(f, int64(end)))
	for i, index := range d.buildIndexes() {
		h.Sizes[i] += 8 * uint64(len(index))
		for _, word := range index {
			_, _ = w.Write(le.AppendUint64(w.AvailableBuffer(), word)) // Flush reports the error
		}
	}
	return errors.Join(w.Flush(), binary.Write(io.NewOffsetWriter(f, 0), le, h))
}

// open maps a file that write has filled.
func open(f *os.File) (*Data, error) {
	var h header
	if err := binary.Read(io.NewSectionReader(f, 0, int64(headerSize)), le, &h); err != nil {
		return nil, err
	}
	if h.Magic != magic {
		return nil, errors.New("the cached debug info has another format")
	}
	return mapParts(f, h)
}

func mapParts(f *os.File, h header) (*Data, error) {
	st, err := f.Stat()
	if err != nil {
		return nil, err
	}
	mapping, err := osfile.Map(f, st.Size())
	if err != nil {
		return nil, fmt.Errorf("mapping debug info: %w", err)
	}
	d := &Data{mapping: mapping}
	err = image.Guard(func() error {
		c := Cursor(mapping[headerSize:])
		for i, size := range h.Sizes {
			d.sections[i] = c.Bytes(size)
		}
		d.readUnits()
		return nil
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close unmaps the data. No entry may be used afterwards.
func (d *Data) Close() {
	_ = osfile.Unmap(d.mapping) // fails only for what is not mapped
	*d = Data{}
}
