package gobin

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/pcln"
	"github.com/borescope/borescope/internal/goname"
)

// GlobalName is a package-level variable. Global gives its type.
type GlobalName struct {
	Package, Name string
	Addr          uint64
}

// Globals lists the package-level variables by address. A stripped build names none.
func (b *Binary) Globals() []GlobalName {
	list, _ := get(b, func() (list []GlobalName) {
		for e := range b.dwarf().Names() {
			at := e.Fixed()
			if e.Tag != dwarf.TagVariable || len(at) != 9 || at[0] != opAddr {
				continue
			}
			symbol := string(dwarfmap.Unescape(e.Name))
			dot := strings.LastIndexByte(symbol, '.')
			addr, ok := b.ownAddress(binary.LittleEndian.Uint64(at[1:]))
			if generated := strings.Contains(symbol, "..") || strings.Contains(symbol, "["); ok && dot > 0 && !generated {
				list = append(list, GlobalName{symbol[:dot], symbol[dot+1:], addr})
			}
		}
		return list
	})
	slices.SortFunc(list, func(a, b GlobalName) int { return cmp.Compare(a.Addr, b.Addr) })
	return list
}

// Owns reports whether a package is the program's, and not a library's.
func (b *Binary) Owns(pkg string) bool { return goname.Own(pkg, b.Info.Main.Path) }

// Qualified returns a variable's name as an expression in package main has it.
func (b *Binary) Qualified(g GlobalName) string {
	if g.Package == "main" {
		return g.Name
	}
	short, _ := get(b, func() string { return b.packageName(g.Package) })
	_, _, hidden := b.Global("main", short)
	_, _, alone := b.Global(g.Package, g.Name)
	for _, other := range b.Packages(short) {
		if _, _, has := b.Global(other, g.Name); has && other != g.Package {
			alone = false
		}
	}
	if alone && !hidden {
		return short + "." + g.Name
	}
	return strconv.Quote(g.Package) + "." + g.Name
}

// DataUsedBy returns the addresses that a function's instructions name: of the
// package-level variables and the constants that it uses. It needs no DWARF.
func (b *Binary) DataUsedBy(f *Func) []uint64 {
	insts, _ := b.Decode(f) // none with an error
	var list []uint64
	for i := range insts {
		if addr := cmp.Or(insts[i].Address, b.CPU.Accessed(&insts[max(i-1, 0)], &insts[i])); addr != 0 {
			list = append(list, addr)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// Outermost reports whether the function has no caller, as runtime.goexit has none.
func (f *Func) Outermost() bool { return f.flags()&pcln.TopFrame != 0 }

// SwitchesStacks reports whether the function sets the stack pointer in a way that SPDelta does not follow.
func (f *Func) SwitchesStacks() bool { return f.flags()&pcln.WritesSP != 0 }

func (f *Func) flags() uint8 {
	flags, _ := get(f.b, func() uint8 { return f.b.table.Func(f.index).Flags() })
	return flags
}
