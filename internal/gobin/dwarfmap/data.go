// Package dwarfmap reads the DWARF that Go's toolchain writes, from a mapped
// file that holds its sections inflated and an index. Nothing of it lies on
// the heap but a few words for each compile unit. Read it under image.Guard.
package dwarfmap

import (
	"bytes"
	"debug/dwarf"
	"sort"

	"github.com/borescope/borescope/internal/gobin/image"
)

// The parts of the file: DWARF's sections, then our indexes.
const (
	secInfo = iota
	secAbbrev
	secStr
	secAddr
	secLoc
	secLoclists
	secRanges
	secRnglists
	indexFuncs
	indexNames
	indexConstants
	parts
)

var sectionNames = [indexFuncs]string{"info", "abbrev", "str", "addr", "loc", "loclists", "ranges", "rnglists"}

const (
	languageGo = 0x16
	maxUnits   = 1 << 20
)

// Data is one build's debug info.
type Data struct {
	mapping  []byte
	sections [parts][]byte
	units    []*unit // Go's only; with cgo, their DWARF versions may differ from C's
}

type unit struct {
	start, root, end Offset
	version          uint64
	abbrevs          []abbrev
	base, addrBase   uint64
	optimized        bool
}

func (d *Data) readUnits() {
	info := d.sections[secInfo]
	tables := map[uint64][]abbrev{}
	for c, n := Cursor(info), 0; len(c) > 0; n++ {
		u := &unit{start: Offset(len(info) - len(c))}
		body := Cursor(c.Bytes(c.Uint(4)))
		u.end = Offset(len(info) - len(c))
		if n > maxUnits {
			image.Failf("its debug info has over %d compile units", maxUnits)
		}
		if len(body) == 0 {
			continue
		}
		var table uint64
		if u.version = body.Uint(2); u.version >= 5 {
			body.Bytes(2) // the unit's type, and the size of an address
			table = body.Uint(4)
		} else {
			table = body.Uint(4)
			body.Byte()
		}
		u.root = u.end - Offset(len(body))
		if !d.isGo(table, tables) {
			continue
		}
		u.abbrevs = tables[table]
		var root Entry
		d.read(u, u.root, &root)
		if root.language == languageGo {
			u.base, u.addrBase = root.Low, root.addrBase
			u.optimized = !bytes.Contains(root.Producer, []byte(" -N"))
			d.units = append(d.units, u)
		}
	}
}

// isGo reports whether the abbreviations at an offset are those of Go's
// linker, which all its units share, and keeps them if so.
func (d *Data) isGo(off uint64, tables map[uint64][]abbrev) bool {
	if len(tables) > 0 {
		return tables[off] != nil
	}
	// Its first is that of a compile unit, which has an attribute of Go's own.
	c := Cursor(d.sections[secAbbrev][off:])
	if c.Unsigned() != 1 || dwarf.Tag(c.Unsigned()) != dwarf.TagCompileUnit {
		return false
	}
	c.Byte()
	for range maxAttrs {
		attr := dwarf.Attr(c.Unsigned())
		if attr == 0 || c.Unsigned() == formImplicitConst {
			break
		}
		if attr == attrPackageName {
			tables[off] = readAbbrevs(d.sections[secAbbrev][off:])
			return true
		}
	}
	return false
}

func (d *Data) unitAt(off Offset) *unit {
	i := sort.Search(len(d.units), func(i int) bool { return d.units[i].end > off })
	if i == len(d.units) || off < d.units[i].root {
		image.Failf("its debug info refers to a missing entry at %#x", off)
	}
	return d.units[i]
}

// Optimized reports whether the entry's package was compiled without -N.
func (e *Entry) Optimized() bool { return e.unit.optimized }

// Packages returns the name of each package, by import path.
func (d *Data) Packages() map[string]string {
	names := make(map[string]string, len(d.units))
	var root Entry
	for _, u := range d.units {
		if d.read(u, u.root, &root); len(root.PackageName) > 0 {
			names[string(root.Name)] = string(root.PackageName)
		}
	}
	return names
}
