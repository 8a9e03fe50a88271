package gobin

import (
	"debug/dwarf"
	"debug/elf"
	"slices"
	"strings"
	"testing"
)

// dwarfCall is a function or an inlined call, as debug/dwarf reads it.
type dwarfCall struct {
	name, callFile string
	line, callLine int
	ranges         [][2]uint64
	calls          []*dwarfCall
}

func readCalls(t *testing.T, path string) (funcs []*dwarfCall, rows map[uint64]dwarf.LineEntry) {
	f, err := elf.Open(path)
	must(t, err)
	defer f.Close()
	d, err := f.DWARF()
	must(t, err)
	rows = map[uint64]dwarf.LineEntry{}
	var files []*dwarf.LineFile
	var open []*dwarfCall
	for r, origins := d.Reader(), d.Reader(); ; {
		e, err := r.Next()
		must(t, err)
		switch {
		case e == nil:
			return funcs, rows
		case e.Tag == 0:
			open = open[:len(open)-1]
			continue
		case e.Tag == dwarf.TagCompileUnit && e.Val(dwarf.AttrLanguage) != int64(0x16):
			r.SkipChildren()
			continue
		case e.Tag == dwarf.TagCompileUnit:
			if lines, _ := d.LineReader(e); lines != nil {
				for row := (dwarf.LineEntry{}); lines.Next(&row) == nil; {
					if !row.EndSequence {
						rows[row.Address] = row
					}
				}
				files = lines.Files()
			}
		}
		var call *dwarfCall
		if ranges, _ := d.Ranges(e); len(ranges) > 0 && (e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine) {
			origin := e
			if off, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
				origins.Seek(off)
				origin, _ = origins.Next()
			}
			line, _ := origin.Val(dwarf.AttrDeclLine).(int64)
			call = &dwarfCall{name: origin.Val(dwarf.AttrName).(string), line: int(line), ranges: ranges}
			if e.Tag == dwarf.TagSubprogram {
				funcs = append(funcs, call)
			} else if parent := open[len(open)-1]; parent != nil {
				call.callFile, call.callLine = files[e.Val(dwarf.AttrCallFile).(int64)].Name, int(e.Val(dwarf.AttrCallLine).(int64))
				parent.calls = append(parent.calls, call)
			}
		}
		if e.Children {
			open = append(open, call)
		}
	}
}

// stackAt returns the calls that DWARF has open at pc, innermost first.
func (c *dwarfCall) stackAt(pc uint64) []*dwarfCall {
	for _, inner := range c.calls {
		if slices.ContainsFunc(inner.ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] }) {
			return append(inner.stackAt(pc), c)
		}
	}
	return []*dwarfCall{c}
}

func TestPclntabAgreesWithDWARFOnEveryFunctionAndInlinedCall(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		funcs, rows := readCalls(t, b.path)
		inlined, errors := 0, 0
		differs := func(format string, args ...any) {
			if errors++; errors < 10 {
				t.Errorf(format, args...)
			}
		}
		for _, want := range funcs {
			f := b.FuncAt(want.ranges[0][0])
			if f == nil || !sameFunction([]byte(want.name), []byte(f.Name)) || [2]uint64{f.Entry, f.End} != want.ranges[0] ||
				b.GoMinor >= 20 && want.line != 0 && want.line != f.Line && !f.Wrapper {
				differs("DWARF has %+v, pclntab %+v", want, f)
				continue
			}
			for pc := f.Entry; pc < f.End; pc++ {
				row, ok := rows[pc]
				if !ok || f.Wrapper && b.GoMinor < 20 { // then DWARF left out what is inlined in wrappers
					continue
				}
				stack, frames := want.stackAt(pc), b.Frames(pc)
				inlined += len(stack) - 1
				file, line := row.File.Name, row.Line
				for i, call := range stack {
					if len(frames) != len(stack) || !sameFunction([]byte(call.name), []byte(frames[i].Function)) ||
						frames[i].Line != line || !strings.HasSuffix(file, frames[i].File) || frames[i].Inlined != (i < len(stack)-1) {
						differs("at %#x, frame %d of %d is %s at %s:%d in DWARF; pclntab has %+v", pc, i, len(stack), call.name, file, line, frames)
						break
					}
					file, line = call.callFile, call.callLine
				}
			}
		}
		written := 0 // the race detector's C is in pclntab too
		for f := range b.Funcs() {
			if f.File != "" {
				written++
			}
		}
		if len(funcs) < written*95/100 || inlined == 0 && !strings.Contains(b.variant, "noopt") || errors > 0 {
			t.Errorf("compared %d of %d functions and %d inlined frames, with %d differences", len(funcs), written, inlined, errors)
		}
	})
}

// Go's own packages hold every shape of code, so all of it must be readable.
func TestEveryFunctionCanBeRead(t *testing.T) {
	eachVariant(t, func(t *testing.T, b build) {
		variables := 0
		for f := range b.Funcs() {
			if f.Unsafe() != "" {
				continue
			}
			vars, err := b.Declarations(f)
			must(t, err)
			for _, v := range vars {
				if variables++; v.Type == invalidType {
					t.Errorf("%s has %+v", f.Name, v)
				}
			}
			// Up to Go 1.21 nothing records a blank parameter past the tenth word.
			if _, err := b.Signature(f); err != nil && (b.GoMinor > 21 || !strings.HasPrefix(f.Name, "main.")) {
				t.Error(f.Name, err)
			}
		}
		if variables < 2000 {
			t.Errorf("only %d variables were seen", variables)
		}
	})
}
