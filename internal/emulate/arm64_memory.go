package emulate

// The A64 loads and stores.

// indexed returns the address of an access, and moves the base register if the mode says so.
func (in a64) indexed(offset, mode uint64) uint64 {
	const after, before = 1, 3
	base := in.regs[in.rn()]
	if mode == after || mode == before {
		in.regs[in.rn()] += offset
	}
	if mode == after {
		return base
	}
	return base + offset
}

// transfer loads or stores a general register or, if the instruction's V is set, a vector.
func (in a64) transfer(r, addr, size uint64, loads bool) {
	switch isVector := in.bit(26); {
	case isVector && loads:
		in.vectors[r] = [16]byte{}
		copy(in.vectors[r][:], in.read(addr, size))
	case isVector:
		in.write(addr, in.vectors[r][:size])
	case loads:
		in.set(r, in.load(addr, size), size)
	default:
		in.store(addr, size, in.get(r))
	}
}

func (in a64) loadStorePair() {
	opc := in.field(30, 2)
	size := uint64(4) << opc
	if isVector := in.bit(26); !isVector {
		need(opc%2 == 0)
		size = in.size()
	}
	need(size <= 16)
	addr := in.indexed(in.signed(15, 7)*size, in.field(23, 2))
	in.transfer(in.rd(), addr, size, in.bit(22))
	in.transfer(in.field(10, 5), addr+size, size, in.bit(22))
}

func (in a64) loadStore() {
	const registerOffset = 2
	scale, opc, isVector := in.field(30, 2), in.field(22, 2), in.bit(26)
	extends := !isVector && opc >= 2
	if isVector && opc >= 2 {
		scale = 4
	}
	size := uint64(1) << scale
	var addr uint64
	switch mode := in.field(10, 2); {
	case in.bit(24):
		addr = in.regs[in.rn()] + in.field(10, 12)<<scale
	case !in.bit(21):
		addr = in.indexed(in.signed(12, 9), mode)
	default:
		need(mode == registerOffset) // the others are atomic
		addr = in.regs[in.rn()] + in.extended()<<(scale*in.field(12, 1))
	}
	if extends {
		need(size < wordBytes) // or it is a prefetch
		in.set(in.rd(), signExtend(in.load(addr, size), size), wordBytes>>(opc%2))
	} else {
		in.transfer(in.rd(), addr, size, opc%2 == 1)
	}
}
