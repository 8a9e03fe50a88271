package vm

// Options say how an Instance runs. Now and Send must be set.
type Options struct {
	ID uint32 // for Header.Instance

	Rate  float64 // tokens a second; if it is 0, OpToken never limits
	Burst int

	// Now returns monotonic time in nanoseconds. The decoder expects CLOCK_MONOTONIC.
	Now func() uint64
	// Send takes a record, and says whether there was room for it. The bytes are
	// valid until it returns.
	Send func(record []byte) bool
}

// Instance is code in one process, with all that lasts from hit to hit. It is
// not safe for concurrent use.
type Instance struct {
	Counts     [Counters]uint64
	LastReason uint32 // the program's number for why a hit was last unevaluated
	Forgotten  uint64 // how often a keeper failed, which makes all that was kept missing

	code    []Insn
	options Options
	bucket  bucket
	buckets map[uint64]*originBucket
	bare    [HeaderBytes]byte // for sendBare, whose own would escape to the heap

	calls    map[callKey]call
	lastCall uint64
	chunks   int      // that the held calls use
	spare    [][]byte // buffers of held calls that have ended

	keeps      keepTable
	generation uint64

	marks map[uint64]*[MarkBytes]byte // by owner

	series  []Series // series[0] is for the labels past MaxSeries
	byLabel map[SeriesLabel]int
}

// NewInstance returns an instance that has seen no hit.
func NewInstance(code []Insn, o Options) *Instance {
	return &Instance{
		code:    code,
		options: o,
		bucket:  newBucket(o.Rate, o.Burst),
		calls:   map[callKey]call{},
		marks:   map[uint64]*[MarkBytes]byte{},
		byLabel: map[SeriesLabel]int{},
	}
}

// countDelivery counts a hit as captured or as dropped.
func (in *Instance) countDelivery(delivered bool) {
	if delivered {
		in.Counts[CountCaptured]++
	} else {
		in.Counts[CountDropped]++
	}
}
