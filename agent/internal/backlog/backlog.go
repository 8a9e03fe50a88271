// Package backlog holds records from when they leave the kernel's ring until
// they are decoded, and decides whose is decoded next. It bounds their memory
// and the agent's CPU, and shares both among probes.
//
// The package is arithmetic alone: callers bring the time and the costs. It is
// not safe for concurrent use.
package backlog

import (
	"math"
	"time"

	"github.com/borescope/borescope/agent/internal/fair"
)

const (
	// MaxBytes bounds all records: those in line, and the entries of calls that are open.
	MaxBytes = 128 << 20
	// A probe with this much in line starts no more hits, so that its snapshots are not ever later.
	maxLineBytes = 16 << 20
	// overhead is charged for each record, for what keeps track of it.
	overhead = 256
	// A source may hold 1/quietPart of a share even when its probe holds all of one,
	// so that a probe's busy processes do not crowd out its quiet ones.
	quietPart = 64

	// Unused budget is saved for this long, and a probe's use of it is forgotten with this time constant.
	memory = 2 * time.Second
	// Time passes for the budget in steps of at least this, since each visits every probe.
	step = 50 * time.Millisecond
)

// A Source is a probe in one process.
type Source[T any] struct {
	Owner T
	Probe string

	calls map[uint64]entry // that are open
	held  int64
}

type entry struct {
	data []byte
	at   time.Time
}

// A Job is one hit to decode or, with no records, a mark that its source's earlier jobs are done.
type Job[T any] struct {
	*Source[T]
	Start, End []byte // End is nil unless it is a call
	// Gathered, if set, stands for all the records of a hit, and Start is empty.
	Gathered Gathered
}

// Gathered is the records of a hit that has many, which its source has put together.
type Gathered interface{ Bytes() int }

func (j *Job[T]) weight() int64 {
	if j.Gathered != nil {
		return int64(j.Gathered.Bytes()) + overhead
	}
	return weigh(j.Start) + weigh(j.End)
}

func weigh(record []byte) int64 {
	if record == nil {
		return 0
	}
	return int64(cap(record)) + overhead
}

// A line is one probe's jobs, in order.
type line[T any] struct {
	jobs  []Job[T]
	bytes int64
	used  time.Duration // of the budget, decayed
}

// Backlog is the records of all probes.
type Backlog[T any] struct {
	pool  *fair.Pool
	lines map[string]*line[T]

	rate    float64 // of the budget, in seconds a second; 0 for no bound
	balance time.Duration
	at      time.Time // of the balance
}

// New returns an empty backlog. budget is in percent of one core, and 0 never waits.
func New[T any](budget float64, now time.Time) *Backlog[T] {
	b := &Backlog[T]{pool: fair.NewPool(MaxBytes, 2), lines: map[string]*line[T]{}, rate: budget / 100, at: now}
	b.balance = b.income(memory)
	return b
}

// Bytes is what is held.
func (b *Backlog[T]) Bytes() int64 { return b.pool.Used() }

// Waiting is the bytes that a probe has in line.
func (b *Backlog[T]) Waiting(probe string) int64 {
	if l := b.lines[probe]; l != nil {
		return l.bytes
	}
	return 0
}

// Hurry lifts the budget, for an agent that is shutting down.
func (b *Backlog[T]) Hurry() { b.rate = 0 }

// Admits reports whether a source may hold more.
func (b *Backlog[T]) Admits(s *Source[T]) bool {
	share := b.pool.Share()
	if s.held < min(share, maxLineBytes)/quietPart {
		return true
	}
	l := b.lines[s.Probe]
	return b.pool.Held(s.Probe) < share && (l == nil || l.bytes < maxLineBytes)
}

// Hold charges a source for bytes, or with a negative number gives them back.
func (b *Backlog[T]) Hold(s *Source[T], bytes int64) {
	s.held += bytes
	b.pool.Add(s.Probe, bytes)
}

// Add takes the record of a hit that is whole, or reports that its probe has had its share.
func (b *Backlog[T]) Add(s *Source[T], record []byte) bool {
	if !b.Admits(s) {
		return false
	}
	b.Hold(s, weigh(record))
	b.enqueue(Job[T]{Source: s, Start: record})
	return true
}

// AddGathered puts a hit in line whose records were admitted one by one.
func (b *Backlog[T]) AddGathered(s *Source[T], g Gathered) {
	job := Job[T]{Source: s, Start: []byte{}, Gathered: g}
	b.Hold(s, job.weight())
	b.enqueue(job)
}

// Open is Add for the entry of a call, which waits for End.
func (b *Backlog[T]) Open(s *Source[T], call uint64, record []byte, now time.Time) bool {
	if !b.Admits(s) {
		return false
	}
	if s.calls == nil {
		s.calls = map[uint64]entry{}
	}
	b.Hold(s, weigh(record))
	s.calls[call] = entry{record, now}
	return true
}

// End puts a call in line, if its entry was taken. An end is never refused, or a
// call that returned would look unfinished. Past twice its probe's share it is
// replaced by what bare makes of it.
func (b *Backlog[T]) End(s *Source[T], call uint64, record []byte, bare func([]byte) []byte) {
	start, ok := s.calls[call]
	if !ok {
		return
	}
	delete(s.calls, call)
	if len(s.calls) == 0 {
		s.calls = nil // a map keeps its buckets
	}
	if !b.Admits(s) && b.pool.Held(s.Probe) >= 2*b.pool.Share() {
		record = bare(record)
	}
	b.Hold(s, weigh(record))
	b.enqueue(Job[T]{Source: s, Start: start.data, End: record})
}

// OpenBefore lists a source's open calls that began before a time.
func (s *Source[T]) OpenBefore(t time.Time) (calls []uint64) {
	for call, e := range s.calls {
		if e.at.Before(t) {
			calls = append(calls, call)
		}
	}
	return calls
}

// Mark puts a job with no records in line.
func (b *Backlog[T]) Mark(s *Source[T]) { b.enqueue(Job[T]{Source: s}) }

func (b *Backlog[T]) enqueue(j Job[T]) {
	l := b.lines[j.Probe]
	if l == nil {
		l = &line[T]{}
		b.lines[j.Probe] = l
	}
	l.jobs = append(l.jobs, j)
	l.bytes += j.weight()
}

// Next takes the first job of the probe that has used least of late. With no
// job it says how long to wait for the budget, or 0 if nothing is in line.
func (b *Backlog[T]) Next(now time.Time) (job Job[T], wait time.Duration) {
	b.advance(now)
	var least *line[T]
	for _, l := range b.lines {
		if len(l.jobs) > 0 && (least == nil || l.cost() < least.cost()) {
			least = l
		}
	}
	if least == nil {
		return job, 0
	}
	// Light probes never wait. Together they use at most half the budget, and the heavy ones wait for the rest.
	light := least.cost() <= b.income(memory)/time.Duration(2*len(b.lines))
	if b.rate > 0 && b.balance < 0 && !light {
		return job, step
	}
	job, least.jobs[0] = least.jobs[0], job
	least.jobs = least.jobs[1:]
	bytes := job.weight()
	least.bytes -= bytes
	b.Hold(job.Source, -bytes)
	return job, 0
}

// cost ranks a line that has jobs. A mark is free.
func (l *line[T]) cost() time.Duration {
	if l.jobs[0].Start == nil {
		return 0
	}
	return l.used
}

// Charge says what the job last taken cost, before Next is called again.
func (b *Backlog[T]) Charge(job Job[T], cost time.Duration) {
	b.lines[job.Probe].used += cost
	b.balance -= cost
}

func (b *Backlog[T]) income(d time.Duration) time.Duration { return time.Duration(b.rate * float64(d)) }

func (b *Backlog[T]) advance(now time.Time) {
	passed := now.Sub(b.at)
	if passed < step {
		return
	}
	b.at, b.balance = now, min(b.balance+b.income(passed), b.income(memory))
	decay := math.Exp(-float64(passed) / float64(memory))
	for probe, l := range b.lines {
		l.used = time.Duration(float64(l.used) * decay)
		if len(l.jobs) == 0 && l.used < time.Millisecond {
			delete(b.lines, probe)
		}
	}
}
