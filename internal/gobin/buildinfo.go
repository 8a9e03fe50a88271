package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"runtime/debug"
	"strconv"
)

// The versions of Go whose layouts are known.
const (
	OldestMinor = 18
	NewestMinor = 27
)

var (
	buildInfoMagic = []byte("\xff Go buildinf:")
	minorPattern   = regexp.MustCompile(`go1\.(\d{1,3})`)
)

const (
	buildInfoHeader = 32
	inlineStrings   = 2 // a flag, since Go 1.18
	maxBuildInfo    = 1 << 20
)

// readBuildInfo stands in for debug/buildinfo, which an empty PT_TLS header,
// as in conda-forge's builds, leads to look in the wrong place.
func (b *Binary) readBuildInfo() error {
	data := b.findBuildInfo()
	if data == nil {
		return ErrNotGo
	}
	if data[15]&inlineStrings == 0 {
		return fmt.Errorf("%w: it was built by a Go older than 1.%d; build it with a newer one", ErrUnsupported, OldestMinor)
	}
	data = data[buildInfoHeader:]
	next := func(limit uint64) string {
		size, n := binary.Uvarint(data)
		s := string(data[n:][:min(size, limit)])
		data = data[n:][size:]
		return s
	}
	b.GoVersion = next(256)
	match := minorPattern.FindStringSubmatch(b.GoVersion)
	if match != nil {
		b.GoMinor, _ = strconv.Atoi(match[1])
	}
	if b.GoMinor < OldestMinor {
		return fmt.Errorf("%w: it was built by %q, and Go 1.%d or later is needed", ErrUnsupported, b.GoVersion, OldestMinor)
	}
	b.Untested = b.GoMinor > NewestMinor

	const sentinel = 16 // bytes on either side
	if text := next(maxBuildInfo); len(text) > 2*sentinel {
		if info, err := debug.ParseBuildInfo(text[sentinel : len(text)-sentinel]); err == nil {
			b.Info = *info
		}
	}
	return nil
}

func (b *Binary) findBuildInfo() []byte {
	if s := b.image.Section(".go.buildinfo"); s != nil && bytes.HasPrefix(b.image.From(s.Addr), buildInfoMagic) {
		return b.image.From(s.Addr)
	}
	for _, p := range b.image.Segments {
		if elf.ProgFlag(p.Flags)&elf.PF_W == 0 {
			continue
		}
		data := b.image.Segment(p)
		for off := -p.Vaddr % 16; off+buildInfoHeader <= p.Filesz; off += 16 {
			if bytes.HasPrefix(data[off:], buildInfoMagic) {
				return data[off:]
			}
		}
	}
	return nil
}
