package vm

// On amd64 and arm64 alike, a frame pointer points to a frame record: the
// caller's frame pointer, and then the return address.
const frameRecordBytes = 2 * wordBytes

// stackWalk is a position on the chain of frame pointers.
type stackWalk struct {
	fp, last            uint64 // the frame record to read next, and the one before
	windowAt, windowEnd uint64 // what the machine's window holds
}

// copyStack appends an item of return addresses: pc, unless it is 0, and then
// those on the chain from fp. It returns the last frame record that it read, or 0.
func (m *Machine) copyStack(pc, fp uint64) uint64 {
	itemAt := m.used
	if itemAt > MemoryEnd-ItemHeaderBytes {
		return 0
	}
	m.used += ItemHeaderBytes
	if pc != 0 {
		m.pushFrame(pc)
	}
	walk := stackWalk{fp: fp}
	for range MaxFrames {
		if !m.nextFrame(&walk) {
			break
		}
	}
	flags := m.header()[flagsAt:]
	le.PutUint32(flags, le.Uint32(flags)&^uint32(FlagMoreStack))
	if walk.fp != 0 {
		m.flag(FlagMoreStack)
	}
	m.putItem(itemAt, Item{Len: m.used - itemAt - ItemHeaderBytes, Tag: TagStack})
	return walk.last
}

// nextFrame says whether there was one. The walk ends where the chain leaves
// the goroutine's stack, as it does under a cgo callback.
func (m *Machine) nextFrame(w *stackWalk) bool {
	top, fp := m.regs[RegStackTop], w.fp
	if fp == 0 || fp%wordBytes != 0 || fp >= top || top-fp < frameRecordBytes {
		return false
	}
	if fp+frameRecordBytes > w.windowEnd {
		size := min(top-fp, WindowBytes)
		if !m.read(m.window[:size], fp) {
			return false
		}
		w.windowAt, w.windowEnd = fp, fp+size
	}
	frame := m.window[fp-w.windowAt:]
	w.fp, w.last = le.Uint64(frame), fp
	if w.fp <= fp { // callers are at higher addresses, so the walk cannot loop
		w.fp = 0
	}
	return m.pushFrame(le.Uint64(frame[wordBytes:]))
}

// pushFrame appends a return address to the item at the record's end.
func (m *Machine) pushFrame(pc uint64) bool {
	if m.used > MemoryEnd-wordBytes {
		return false
	}
	le.PutUint64(m.scratch[m.used:], pc)
	m.used += wordBytes
	return true
}
