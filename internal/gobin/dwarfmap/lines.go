package dwarfmap

import "slices"

// keptUnits is how many units' statements stay decoded.
const keptUnits = 8

// Statements returns the addresses within a function at which the compiler
// says that a statement begins.
func (d *Data) Statements(fn *Entry) []uint64 {
	u := fn.unit
	all, ok := d.statements[u]
	if !ok {
		if len(d.statements) == 0 || len(d.statements) == keptUnits {
			d.statements = map[*unit][]uint32{}
		}
		all = d.readStatements(u)
		d.statements[u] = all
	}
	var pcs []uint64
	first, _ := slices.BinarySearch(all, uint32(fn.Low))
	for _, low := range all[first:] {
		pc := fn.Low + uint64(low-uint32(fn.Low))
		if pc >= fn.High {
			break
		}
		pcs = append(pcs, pc)
	}
	return pcs
}

// The opcodes of a line program that move the address or flip is_stmt.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opNegateStmt     = 6
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence = 1
	opSetAddress  = 2
)

// readStatements runs a unit's line program, and keeps the low halves of the
// addresses. Files and lines come from pclntab.
func (d *Data) readStatements(u *unit) []uint32 {
	c := Cursor(d.sections[secLine][u.lines:])
	c = c.Bytes(c.Uint(4))
	version := c.Uint(2)
	if version >= 5 {
		c.Bytes(2) // the sizes of an address and a segment selector
	}
	header := Cursor(c.Bytes(c.Uint(4)))
	quantum := uint64(header.Byte())
	if version >= 4 {
		header.Byte() // operations in an instruction
	}
	initial := header.Byte() != 0
	header.Byte() // the least line advance
	lineRange, firstSpecial := header.Byte(), header.Byte()
	operands := header

	var pcs []uint32
	pc, statement := uint64(0), initial
	for len(c) > 0 {
		switch op := c.Byte(); {
		case op >= firstSpecial || op == opCopy:
			if op != opCopy {
				pc += quantum * uint64((op-firstSpecial)/lineRange)
			}
			if statement {
				pcs = append(pcs, uint32(pc))
			}
		case op == opExtended:
			switch body := Cursor(c.Bytes(c.Unsigned())); body.Byte() {
			case opEndSequence:
				pc, statement = 0, initial
			case opSetAddress:
				pc = body.Uint(8)
			}
		case op == opAdvancePC:
			pc += quantum * c.Unsigned()
		case op == opNegateStmt:
			statement = !statement
		case op == opConstAddPC:
			pc += quantum * uint64((255-firstSpecial)/lineRange)
		case op == opFixedAdvancePC:
			pc += c.Uint(2)
		default:
			for range operands[op-1] {
				c.Unsigned()
			}
		}
	}
	slices.Sort(pcs)
	return slices.Compact(pcs)
}
