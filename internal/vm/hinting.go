package vm

// The agent may share a program's sites out among several instances, so that it
// can disarm the hot ones alone. Those instances, and their successors after an
// edit, are kin. Kin have two things in common:
//
//   - Hints. A hint is KeepBytes that a hit leaves for a later one, under an owner
//     and a subject. It may be evicted, and nothing says that it is up to date, so
//     a program takes no value from it that it cannot check.
//   - A token bucket for each origin, which is any word that the program chooses.
//
// In this interpreter an instance has no kin but itself.

type originBucket struct {
	bucket
	limited uint64 // hits since the last token
}

// maxOrigins bounds the buckets. Past it they all start again, full.
const maxOrigins = 1 << 13

func (m *Machine) setHint(owner, subject, at uint64) {
	if at <= MemoryEnd {
		m.instance.keeps.put(hintKey(owner, subject), [KeepBytes]byte(m.scratch[at:]))
	}
}

func (m *Machine) findHint(owner, subject, at uint64) bool {
	hint, ok := m.instance.keeps.get(hintKey(owner, subject))
	if !ok || at > MemoryEnd {
		return false
	}
	copy(m.scratch[at:], hint[:])
	return true
}

// Hints are among the kept values, in a generation that no instance reaches.
func hintKey(owner, subject uint64) keepKey {
	return keepKey{goroutine: owner, generation: ^uint64(1), depth: uint32(subject >> 32), slot: uint32(subject)}
}

func (m *Machine) isOpen(instance, depth uint32) bool {
	in, goroutine := m.instance, m.regs[RegGoroutine]
	innermost, ok := in.calls[callKey{goroutine: goroutine}]
	if !ok || instance != in.options.ID || innermost.depth < depth {
		return false
	}
	_, outer := in.calls[callKey{goroutine, depth}]
	return innermost.depth == depth || outer
}

// takeTokenFor sets limited, if there is a token, to how many hits found none since the last.
func (in *Instance) takeTokenFor(origin uint64, limited *uint64) bool {
	b := in.buckets[origin]
	if b == nil {
		if in.buckets == nil || len(in.buckets) == maxOrigins {
			in.buckets = map[uint64]*originBucket{}
		}
		b = &originBucket{bucket: newBucket(in.options.Rate, in.options.Burst)}
		in.buckets[origin] = b
	}
	if !in.takeTokenFrom(&b.bucket) {
		b.limited++
		return false
	}
	*limited, b.limited = min(b.limited, MaxRepeats), 0
	return true
}

// Hint leaves the KeepBytes of scratch memory at an offset for a later hit of the instance or of its kin.
func (a *Asm) Hint(owner, subject Reg, at Operand) { a.Do(OpHint, subject, owner, at) }

// FindHint brings a hint back to scratch memory at an offset, or goes to none with garbage there.
func (a *Asm) FindHint(owner, subject Reg, at Operand, none Label) {
	a.emitTo(a.encode(OpFindHint, subject, owner, at), none)
}

// JumpIfOpen goes to l if the instance with an ID, as in a record's header, has a
// call open at a depth on the goroutine RegGoroutine.
func (a *Asm) JumpIfOpen(instance, depth Reg, l Label) {
	a.emitTo(a.encode(OpIsOpen, RegZero, instance, depth), l)
}

// TokenFor is Token with the bucket of an origin. It sets repeats to how many of
// the origin's hits were limited since its last token.
func (a *Asm) TokenFor(origin, repeats Reg, limited Label) {
	a.emitTo(a.encode(OpTokenFor, repeats, origin, RegZero), limited)
}
