package vm

import "unsafe"

// Where the fields of a Header and of an Item are in their bytes.
const (
	instanceAt  = unsafe.Offsetof(Header{}.Instance)
	captureAt   = unsafe.Offsetof(Header{}.Capture)
	kindAt      = unsafe.Offsetof(Header{}.Kind)
	flagsAt     = unsafe.Offsetof(Header{}.Flags)
	callAt      = unsafe.Offsetof(Header{}.Call)
	timeAt      = unsafe.Offsetof(Header{}.Time)
	durationAt  = unsafe.Offsetof(Header{}.Duration)
	goroutineAt = unsafe.Offsetof(Header{}.Goroutine)
	biasAt      = unsafe.Offsetof(Header{}.Bias)

	itemAddrAt = unsafe.Offsetof(Item{}.Addr)
	itemLenAt  = unsafe.Offsetof(Item{}.Len)
	itemTagAt  = unsafe.Offsetof(Item{}.Tag)
)

func (m *Machine) header() []byte { return m.scratch[RecordAt:BlockAt] }

func (m *Machine) flag(f Flag) {
	flags := m.header()[flagsAt:]
	le.PutUint32(flags, le.Uint32(flags)|uint32(f))
}

func (m *Machine) putItem(at uint32, item Item) {
	bytes := m.scratch[at:]
	le.PutUint64(bytes[itemAddrAt:], item.Addr)
	le.PutUint32(bytes[itemLenAt:], item.Len)
	le.PutUint32(bytes[itemTagAt:], uint32(item.Tag))
}

// begin starts a record. Its block holds garbage until the program fills it.
func (m *Machine) begin(capture, blockBytes uint32) {
	h := m.header()
	clear(h)
	le.PutUint32(h[instanceAt:], m.instance.options.ID)
	le.PutUint32(h[captureAt:], capture)
	le.PutUint64(h[timeAt:], m.instance.options.Now())
	le.PutUint64(h[goroutineAt:], m.regs[RegGoroutine])
	le.PutUint64(h[biasAt:], m.regs[RegBias])
	if m.stopped {
		m.flag(FlagStopped)
	}
	m.used = BlockAt + blockBytes
	m.tasks.reset()
}

// emit sends the record. A call is counted at its entry, and not at its end.
func (m *Machine) emit(kind Kind) {
	sent := m.send(kind)
	if kind == KindWhole {
		m.instance.countDelivery(sent)
	}
}

// send says whether the record went. If there is no room for a call's end, its
// header goes alone, so that a call that returned is not taken for unfinished.
func (m *Machine) send(kind Kind) bool {
	if m.used < RecordAt || m.used > MemoryEnd {
		return false
	}
	send, h, record := m.instance.options.Send, m.header(), m.scratch[RecordAt:m.used]
	le.PutUint32(h[kindAt:], uint32(kind))
	if kind == KindWhole || kind == KindEntry || kind == KindStep {
		return send(record)
	}

	le.PutUint64(h[callAt:], m.call.id)
	le.PutUint64(h[timeAt:], m.call.start)
	le.PutUint64(h[durationAt:], m.regs[RegCallDuration])
	if send(record) {
		return true
	}
	m.flag(FlagBare)
	return send(h)
}

// sendBare reports on a call with a header alone.
func (in *Instance) sendBare(kind Kind, call uint64) {
	h := in.bare[:]
	le.PutUint32(h[instanceAt:], in.options.ID)
	le.PutUint32(h[kindAt:], uint32(kind))
	le.PutUint32(h[flagsAt:], uint32(FlagBare))
	le.PutUint64(h[callAt:], call)
	in.options.Send(h)
}

// bucket is a token bucket as one timestamp. All is in nanoseconds.
type bucket struct {
	fullAt   uint64 // when it will be full again
	interval uint64 // between two tokens
	window   uint64 // the burst times the interval
}

func newBucket(rate float64, burst int) bucket {
	if rate <= 0 {
		return bucket{}
	}
	const longestWindow = 1 << 62 // so that a tiny rate times the burst cannot overflow
	tokens := uint64(max(burst, 1))
	interval := uint64(min(1e9/rate, float64(longestWindow/tokens)))
	return bucket{interval: interval, window: interval * tokens}
}

func (in *Instance) takeTokenFrom(b *bucket) bool {
	now := in.options.Now()
	fullAt := max(b.fullAt, now) + b.interval
	if fullAt-now > b.window {
		in.Counts[CountRateLimited]++
		return false
	}
	b.fullAt = fullAt
	return true
}
