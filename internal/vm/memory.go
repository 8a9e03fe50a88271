package vm

// load returns the size bytes of scratch memory at an offset, or 0 outside it.
func (m *Machine) load(at, size uint64) uint64 {
	if at > MemoryEnd {
		return 0
	}
	word := le.Uint64(m.scratch[at:])
	if size < wordBytes {
		word &= 1<<(8*size) - 1
	}
	return word
}

// store writes a word of scratch memory, or nothing outside it.
func (m *Machine) store(at, word uint64) {
	if at <= MemoryEnd {
		le.PutUint64(m.scratch[at:], word)
	}
}

// read is the kernel's bpf_copy_from_user: reading nothing always succeeds, and
// a failure leaves zeros.
func (m *Machine) read(into []byte, addr uint64) bool {
	if len(into) == 0 || m.target.Read(into, addr) {
		return true
	}
	clear(into)
	return false
}

// peek loads 1 to 8 bytes of the target into a register, which a failure leaves as it was.
func (m *Machine) peek(reg *uint64, addr, size uint64) bool {
	size = (size-1)%wordBytes + 1
	word := m.window[:wordBytes] // a local would escape to the heap
	clear(word)
	if m.stopped || !m.read(word[:size], addr) {
		return false
	}
	*reg = le.Uint64(word)
	return true
}

func (m *Machine) readToScratch(to, addr, size uint64) bool {
	if to > MemoryEnd || size > ItemBytes {
		return false
	}
	return m.read(m.scratch[to:to+size], addr)
}
