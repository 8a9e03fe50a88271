package vm

// A keeper is a site that saves a value which a later hit in the same call wants:
//
//	price := quote(item) // keeper: Keep(slot 0), while price is in a register
//	total += price
//	log(total)           // hit: Recall(slot 0), since no register has price now
//
// The key is the goroutine, the frame's depth and the slot. Nothing removes an
// entry when its call ends, so the next call at that depth finds it. That is
// harmless as long as a keeper dominates the hit and every run of it stores: the
// old value is replaced before the hit can ask for it.
//
// Whatever breaks that premise starts a new generation: arming the keepers,
// disarming them, and a run of one that fails. The generation is part of the
// key, so all that was kept before is then out of reach. It is odd while every
// keeper is armed, and nothing is stored while it is even.

type keepKey struct {
	goroutine, generation uint64
	depth, slot           uint32
}

// keepTable holds at least the last keepEntries keys that were stored. When
// recent is full, it takes the place of older.
type keepTable struct{ recent, older map[keepKey][KeepBytes]byte }

const keepEntries = 1 << 14

func (t *keepTable) put(key keepKey, value [KeepBytes]byte) {
	if t.recent == nil || len(t.recent) == keepEntries {
		t.recent, t.older = map[keepKey][KeepBytes]byte{}, t.recent
	}
	t.recent[key] = value
}

func (t *keepTable) get(key keepKey) ([KeepBytes]byte, bool) {
	value, ok := t.recent[key]
	if !ok {
		value, ok = t.older[key]
	}
	return value, ok
}

// ArmKeepers says that every run of a Keeper site is given to the instance from now on.
func (in *Instance) ArmKeepers() { in.generation |= 1 }

// DisarmKeepers says that runs of Keeper sites may be missed from now on.
func (in *Instance) DisarmKeepers() { in.generation += in.generation & 1 }

func (in *Instance) keepersArmed() bool { return in.generation&1 != 0 }

// forget starts a generation, and leaves the keepers as they are.
func (in *Instance) forget() {
	in.generation += 2
	in.Forgotten++
}

func (m *Machine) keepKey(slot, depth uint64) keepKey {
	return keepKey{m.regs[RegGoroutine], m.instance.generation, uint32(depth), uint32(slot)}
}

func (m *Machine) keep(slot, depth, at uint64) {
	m.kept = true
	key := m.keepKey(slot, depth)
	switch {
	case key.goroutine == 0 || at > MemoryEnd:
		m.instance.forget()
	case m.instance.keepersArmed():
		m.instance.keeps.put(key, [KeepBytes]byte(m.scratch[at:]))
	}
}

func (m *Machine) recall(slot, depth, at uint64) bool {
	value, ok := m.instance.keeps.get(m.keepKey(slot, depth))
	if !ok || m.stopped || at > MemoryEnd {
		return false
	}
	copy(m.scratch[at:], value[:])
	return true
}
