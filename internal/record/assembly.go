package record

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Limits on what is kept of one recording.
const (
	maxSteps          = 5000
	maxRecordingBytes = 8 << 20 // of records
	// Linger is how long the goroutines that a call started are waited for, once it has ended.
	Linger = time.Second
	// maxAge is past the age at which the kernel abandons a call, in case the record that says so was lost.
	maxAge = 5 * time.Minute
)

// Assembler gathers the records of an instance's recordings. It reads no more of them than the
// words that start a step, so it is quick, and a call that is not wanted in the end is never decoded.
// It is not safe for concurrent use.
type Assembler struct {
	schema   *capture.Schema
	open     map[uint64]*Recording // by call
	bytes    int
	disarmed time.Time
}

// Recording is the records of one call.
type Recording struct {
	told bool // a line has run that puts a secret in a failure

	id         uint64
	start, end []byte // as any call probe sends them
	began      time.Time
	deadline   time.Time

	root    *call
	threads map[uint64]*thread // by goroutine
	clock   uint64             // of the first step
	trapsNS int64
	cut     *probes.Note // the first reason why steps are missing
	full    bool         // it takes no more

	sites map[*capture.Step]bool // that have been passed
	size  size                   // at least that of what is kept
	exact size                   // when that was last measured
}

// NewAssembler returns an assembler for an instance of a plan that records.
func NewAssembler(schema *capture.Schema) *Assembler {
	return &Assembler{schema: schema, open: map[uint64]*Recording{}}
}

// Bytes is about what the open recordings hold.
func (as *Assembler) Bytes() int { return as.bytes }

// Bytes is about what the recording holds.
func (r *Recording) Bytes() int { return r.size.bytes + cap(r.start) + cap(r.end) }

// Add takes a record, and returns the recording that it completes, or nil. It keeps data.
// Without room, a step cuts its recording.
func (as *Assembler) Add(data []byte, room bool, now time.Time) *Recording {
	if len(data) < vm.HeaderBytes {
		return nil
	}
	h := headerOf(data)
	e, isStep := as.event(h, data)
	r := as.open[h.Call]
	if r == nil {
		if h.Kind != vm.KindEntry && (!isStep || e.Kind != capture.StepBegin) {
			return nil // of a recording that is over
		}
		r = &Recording{
			id: h.Call, began: hostClock.wall(h.Time), deadline: now.Add(maxAge),
			threads: map[uint64]*thread{}, sites: map[*capture.Step]bool{},
		}
		as.open[h.Call] = r
	}
	before := r.Bytes()
	unwanted := false
	switch {
	case h.Kind == vm.KindEntry:
		r.start = data
	case h.Kind == vm.KindLost, isStep && e.Kind == capture.StepJudged:
		unwanted = r.end == nil
	case h.Kind != vm.KindStep:
		r.end, r.deadline = data, now.Add(Linger)
	case !room:
		r.stop(agentFull)
	case isStep:
		r.take(e, as.schema.Recording)
	}
	as.bytes += r.Bytes() - before
	if unwanted {
		as.remove(r)
	} else if r.end != nil && (h.Kind == vm.KindUnfinished || !r.awaitsGoroutines()) {
		return as.finish(r)
	}
	return nil
}

func headerOf(data []byte) vm.Header {
	return vm.Header{
		Capture: le.Uint32(data[4:]), Kind: vm.Kind(le.Uint32(data[8:])),
		Call: le.Uint64(data[16:]), Time: le.Uint64(data[24:]), Goroutine: le.Uint64(data[40:]),
	}
}

// event reads the start of a step's record.
func (as *Assembler) event(h vm.Header, data []byte) (event, bool) {
	if h.Kind != vm.KindStep || int(h.Capture) >= len(as.schema.Captures) || len(data) < vm.HeaderBytes+capture.StepBytes {
		return event{}, false
	}
	word := func(at int) uint64 { return le.Uint64(data[vm.HeaderBytes+at:]) }
	e := event{
		Step: as.schema.Captures[h.Capture].Step, data: data, goroutine: h.Goroutine,
		number: word(capture.StepNumberAt), clock: word(capture.StepClockAt), height: word(capture.StepHeightAt),
		word: word(capture.StepWordAt), from: word(capture.StepFromAt), code: word(capture.StepCodeAt),
	}
	return e, e.Step != nil
}

func (as *Assembler) remove(r *Recording) {
	delete(as.open, r.id)
	as.bytes -= r.Bytes()
}

// finish returns a recording that will get no more, unless its call was never chosen.
func (as *Assembler) finish(r *Recording) *Recording {
	as.remove(r)
	if r.start == nil {
		return nil
	}
	if r.end == nil {
		r.end, _ = binary.Append(nil, le, vm.Header{Kind: vm.KindUnfinished, Call: r.id}) // its size is fixed
	}
	switch unfinished := headerOf(r.end).Kind == vm.KindUnfinished; {
	case r.cut != nil, r.root != nil && r.root.outcome != "" && !r.awaitsGoroutines():
	case as.disarmed.After(r.began):
		r.cut = overBudget
	case unfinished:
		r.cut = neverEnded
	case r.root != nil && r.root.outcome != "":
		r.cut = outlived
	default:
		r.cut = kernelFull
	}
	return r
}

// Disarmed says that the instance's traps went at a time, to bound their cost.
func (as *Assembler) Disarmed(at time.Time) { as.disarmed = at }

// GiveUp says that the calls for which over is true have had all their records by a time.
func (as *Assembler) GiveUp(over func(call uint64) bool, by time.Time) {
	for call, r := range as.open {
		if over(call) && by.Before(r.deadline) {
			r.deadline = by
		}
	}
}

// Expire returns the recordings that are not to be waited for any longer, oldest first.
func (as *Assembler) Expire(now time.Time) (done []*Recording) {
	for _, r := range as.open {
		if now.After(r.deadline) && as.finish(r) != nil {
			done = append(done, r)
		}
	}
	slices.SortFunc(done, func(a, b *Recording) int { return cmp.Compare(a.id, b.id) })
	return done
}

// Flush returns every recording as it stands.
func (as *Assembler) Flush() []*Recording { return as.Expire(time.Now().Add(2 * maxAge)) }

func note(code probes.Code, format string, args ...any) *probes.Note {
	return &probes.Note{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Why a recording is cut.
var (
	tooManySteps = note(probes.StepLimit, "it reached the limit of %d steps; record fewer levels of calls, or a callee", maxSteps)
	tooManyBytes = note(probes.SizeLimit, "its values reached the limit on a recording's size; lower limits.depth or limits.items")
	agentFull    = note(probes.StepsLost, "the probe has had its share of the agent's memory; lower the rate or the limits")
	kernelFull   = note(probes.StepsLost, "the kernel's buffers were full; lower the rate or the limits")
	overBudget   = note(probes.OverBudget,
		"the probe had spent its CPU budget, so its traps were removed; raise the budget, or record less")
	neverEnded = note(probes.StepsLost, "the call's goroutine, its process or the probe ended first, or it took over two minutes")
	outlived   = note(probes.TimeLimit, "a goroutine that the call started was still running %v after the call had ended", Linger)

	kernelCuts = map[capture.Cut]*probes.Note{
		capture.CutByTime: note(probes.TimeLimit, "it reached the limit of %d seconds", capture.RecordingSeconds),
		capture.CutByCount: note(probes.StepLimit, "a goroutine reached the limit of %d steps, with those of long loops",
			capture.RecordingSteps),
		capture.CutByHeight: note(probes.StepLimit, "loop bodies and wrappers are nested too deeply to follow"),
		capture.CutByRoom:   note(probes.StepsLost, "the probe follows as many goroutines as it may"),
	}
)
