package gobin

import (
	"bytes"
	"encoding/binary"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// sameProgram checks that m is the build before it was stripped, or the same
// objects linked without -s -w. A binary records its linker's flags, so then
// its data lies a little apart, and the code that refers to it differs by that much.
func (b *Binary) sameProgram(m *image.Image) (data [8]uint64, err error) {
	twin := &Binary{image: m}
	if err := twin.readBuildInfo(); err != nil {
		return data, mismatch("it is %v", err)
	}
	if twin.GoVersion != b.GoVersion {
		return data, mismatch("it was built by %s, and the build by %s", twin.GoVersion, b.GoVersion)
	}
	ours, theirs := settings(b.Info), settings(twin.Info)
	for i := range max(len(ours), len(theirs)) {
		if our, their := lineAt(ours, i), lineAt(theirs, i); our != their {
			return data, mismatch("it records %q, where the build records %q", their, our)
		}
	}
	twin.table = pcln.Find(m, twin.GoMinor)
	if what := b.table.Difference(twin.table); what != "" {
		return data, mismatch("its %s differ from the build's", what)
	}
	for i := range b.table.Len() {
		f, g := b.table.Func(i), twin.table.Func(i)
		size := max(f.SPDeltas().End(), f.Entry) - f.Entry
		if f.Entry != g.Entry || !b.sameCode(f.Entry, b.image.At(f.Entry, size), m.At(f.Entry, size)) {
			return data, mismatch("its code for %s differs from the build's", PrintName(string(f.Name())))
		}
	}
	data = twin.table.Data
	for i := 0; i < len(data); i += 2 {
		if data[i+1]-data[i] != b.table.Data[i+1]-b.table.Data[i] {
			return data, mismatch("its package-level variables differ from the build's")
		}
	}
	// The third part of Go's build ID hashes package main as compiled, with its strings and its variables' names.
	our, their := strings.Split(idsOf(b.image).Go, "/"), strings.Split(idsOf(m).Go, "/")
	if len(our) == 4 && len(their) == 4 && our[2] != their[2] {
		return data, mismatch("its package main was compiled from other source than the build's")
	}
	return data, nil
}

func lineAt(lines []string, i int) string {
	if i < len(lines) {
		return strings.Join(strings.Fields(lines[i]), " ")
	}
	return ""
}

// settings returns the lines of a build's info, without the flags that strip it.
func settings(info debug.BuildInfo) []string {
	info.Settings = slices.Clone(info.Settings)
	for i, s := range info.Settings {
		if s.Key == "-ldflags" {
			info.Settings[i].Value = strings.Join(slices.DeleteFunc(strings.Fields(s.Value), func(flag string) bool {
				name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
				return name == "s" || name == "w" || name == "compressdwarf"
			}), " ")
		}
	}
	info.Settings = slices.DeleteFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "-ldflags" && s.Value == "" })
	return strings.Split(info.String(), "\n")
}

// sameCode reports whether two copies of the code at pc differ only in the addresses of data.
func (b *Binary) sameCode(pc uint64, ours, theirs []byte) bool {
	if bytes.Equal(ours, theirs) {
		return true
	}
	word := func(text []byte, i int) uint32 { return binary.LittleEndian.Uint32(text[i:]) }
	if b.Arch == "arm64" {
		const page, pageBits, lowBits = 0x90000000, 0x60ffffe0, 0x003ffc00 // ADRP, and the instruction after it
		for i, free := 0, uint32(0); i+4 <= len(ours); i += 4 {
			next := uint32(0)
			if word(ours, i)&0x9f000000 == page {
				free, next = pageBits, lowBits
			}
			if (word(ours, i)^word(theirs, i))&^free != 0 {
				return false
			}
			free = next
		}
		return true
	}
	textEnd := b.table.Func(b.table.Len() - 1).Limit
	for i := 0; i < len(ours); i++ {
		if ours[i] == theirs[i] {
			continue
		}
		// It must lie in a displacement from RIP, which follows a ModRM byte, and leads to data.
		start := max(i-3, 1)
		for ; start <= i && start+4 <= len(ours); start++ {
			target := pc + uint64(start) + 4 + uint64(int32(word(ours, start)))
			if ours[start-1]&0xc7 == 0x05 && target >= textEnd && target <= b.table.Data[7] {
				break
			}
		}
		if start > i || start+4 > len(ours) {
			return false
		}
		i = start + 3
	}
	return true
}

// ownAddress turns the address of a variable in the debug file into its address in the build.
func (b *Binary) ownAddress(addr uint64) (uint64, bool) {
	for i := 0; i < len(b.debugData); i += 2 {
		if addr >= b.debugData[i] && addr < b.debugData[i+1] {
			return addr - b.debugData[i] + b.table.Data[i], true
		}
	}
	return addr, b.debugData == b.table.Data
}
