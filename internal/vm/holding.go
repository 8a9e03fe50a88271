package vm

func chunksOf(bytes int) int { return (bytes + ChunkBytes - 1) / ChunkBytes }

// hold saves as much of the kept memory and the record in m.call as the
// instance has room for, and says whether that is any.
func (m *Machine) hold() bool {
	in := m.instance
	if in.chunks >= InstanceChunks || m.used <= KeptAt || m.used > MemoryEnd {
		return false
	}
	saved := m.scratch[KeptAt:m.used]
	if in.chunks >= InstanceChunksForValues && len(saved) > ChunkBytes {
		saved = saved[:ChunkBytes]
		m.call.cut = true
	}
	var buffer []byte
	if last := len(in.spare) - 1; last >= 0 {
		buffer, in.spare = in.spare[last], in.spare[:last]
	}
	m.call.held = append(buffer, saved...)
	in.chunks += chunksOf(len(saved))
	return true
}

// restore brings back what hold saved of the call just popped, and frees it.
func (m *Machine) restore() {
	m.used = KeptAt + uint32(copy(m.scratch[KeptAt:], m.call.held))
	if m.call.cut {
		m.flag(FlagBare)
	}
	m.instance.free(&m.call)
}

// maxSpare bounds the buffers that an instance keeps for later calls.
const maxSpare = 64

func (in *Instance) free(c *call) {
	if c.held == nil {
		return
	}
	in.chunks -= chunksOf(len(c.held))
	if len(in.spare) < maxSpare {
		in.spare = append(in.spare, c.held[:0])
	}
	c.held = nil
}
