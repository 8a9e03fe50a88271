package vm

// Copying is breadth first, and fair among roots. Take a share of 1,000 bytes,
// and two roots: a string of 30,000 bytes, then a pointer to a small struct.
//
//  1. The site's code follows both. The first queue is [string, struct].
//  2. The string's task asks for more than its root's share, so its OpCopy
//     fails and the task moves to the second queue.
//  3. The struct is copied, and then all that it points to within its share.
//  4. The first queue is empty. The string's task runs again from its start,
//     now late, and may take whatever room the record has left.

// A task is a queued routine.
type task struct {
	addr, aux   uint64
	pc          uint32
	count       uint16
	depth, root uint8
}

type queue struct {
	head, tail uint32
	tasks      [QueueTasks]task
}

func (q *queue) push(t task) bool {
	if q.tail-q.head >= QueueTasks {
		return false
	}
	q.tasks[q.tail%QueueTasks] = t
	q.tail++
	return true
}

func (q *queue) pop(into *task) bool {
	if q.head == q.tail {
		return false
	}
	*into = q.tasks[q.head%QueueTasks]
	q.head++
	return true
}

// scheduler decides what is copied next into one record.
type scheduler struct {
	first, second queue
	running       task
	late          bool // what runs cannot be put off: it has been once, or it is the site's own code
	paid          [Roots]uint32

	serial uint64 // of the record, which makes earlier records' visits stale
	seen   [SeenSlots]visit
}

type visit struct {
	fingerprint uint64
	depth       uint8
}

func (s *scheduler) reset() {
	s.serial++
	s.late = true
	s.first.head, s.first.tail = 0, 0
	s.second.head, s.second.tail = 0, 0
	clear(s.paid[:])
}

// firstVisit spares cycles and shared values a second copy, unless the second
// way to them leaves more depth. The table forgets, which only costs bytes; the
// hash is the kernel's, so that both forget the same.
func (s *scheduler) firstVisit(t task) bool {
	const (
		mix       = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
		slotShift = 56                 // the top bits are the best mixed
	)
	hash := t.addr * mix
	hash = ((hash ^ hash>>32) + t.aux) * mix
	hash = ((hash ^ hash>>32) + (uint64(t.pc)<<16 | uint64(t.count))) * mix
	slot := &s.seen[(hash>>slotShift)%SeenSlots]
	fingerprint := hash + s.serial
	if slot.fingerprint == fingerprint && slot.depth >= t.depth {
		return false
	}
	*slot = visit{fingerprint, t.depth}
	return true
}

func (s *scheduler) dequeue() bool {
	if s.first.pop(&s.running) {
		s.late = false
		return true
	}
	s.late = true
	return s.second.pop(&s.running)
}

func (m *Machine) enqueue(q *queue, t task) {
	if !q.push(t) {
		m.flag(FlagFull)
	}
}

// full says that the record has no room for an item of even one word.
func (m *Machine) full() bool { return m.used > MemoryEnd-ItemHeaderBytes-wordBytes }

// copyItem appends an item. It returns where the bytes are in scratch memory,
// or 0 unless all of them are there.
func (m *Machine) copyItem(addr, size uint64) uint64 {
	if m.stopped || size > ItemBytes {
		return 0
	}
	s := &m.tasks
	paid := &s.paid[m.regs[RegRoot]%Roots]
	if !s.late && uint64(*paid)+size > m.regs[RegShare] {
		m.enqueue(&s.second, s.running)
		return 0
	}
	if m.full() {
		m.flag(FlagFull)
		return 0
	}

	itemAt := m.used
	m.used += ItemHeaderBytes
	at := m.used
	item := Item{Addr: addr, Len: min(uint32(size), MemoryEnd-at), Tag: TagMemory}
	whole := uint64(item.Len) == size
	if !whole {
		m.flag(FlagFull)
	}
	if !m.read(m.scratch[at:at+item.Len], addr) {
		item.Tag = TagFault
		m.putItem(itemAt, item)
		return 0
	}
	m.putItem(itemAt, item)
	m.used += (item.Len + wordBytes - 1) &^ (wordBytes - 1)
	clear(m.scratch[at+item.Len : m.used])
	*paid += item.Len
	if !whole {
		return 0
	}
	return uint64(at)
}

func (m *Machine) follow(insn *Insn) {
	how := Follow(insn.A)
	offset, limit := uint64(uint16(insn.Imm)), uint64(uint32(insn.Imm)>>followLimitShift)
	at := m.regs[insn.B] + offset
	if at > MemoryEnd {
		return
	}
	first, second := le.Uint64(m.scratch[at:]), le.Uint64(m.scratch[at+wordBytes:])
	t := task{
		addr:  first,
		aux:   m.regs[insn.C],
		pc:    insn.Target,
		count: 1,
		depth: uint8(m.regs[RegDepth]),
		root:  uint8(m.regs[RegRoot] % Roots),
	}
	if how&FollowSequence != 0 {
		t.count = uint16(min(second, limit))
	}
	if how&FollowInterface != 0 {
		t.aux, t.addr = first, second
	}
	if first == 0 || t.count == 0 {
		return
	}
	if how&FollowDeeper != 0 {
		if t.depth == 0 {
			return
		}
		t.depth--
	}

	s := &m.tasks
	if !s.firstVisit(t) {
		return
	}
	s.paid[t.root] += TaskPrice
	if uint64(s.paid[t.root]) > m.regs[RegShare] {
		m.enqueue(&s.second, t)
	} else {
		m.enqueue(&s.first, t)
	}
}

// nextTask returns where to go on.
func (m *Machine) nextTask() uint32 {
	s := &m.tasks
	if m.full() {
		m.flag(FlagFull)
	} else if !m.stopped && s.dequeue() {
		m.regs[RegAddr] = s.running.addr
		m.regs[RegCount] = uint64(s.running.count)
		m.regs[RegAux] = s.running.aux
		m.regs[RegDepth] = uint64(s.running.depth)
		m.regs[RegRoot] = uint64(s.running.root)
		return s.running.pc
	}
	s.late = true
	return uint32(m.regs[RegLink])
}
