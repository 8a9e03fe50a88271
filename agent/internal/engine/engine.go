// Package engine keeps the probes that are wanted attached to the processes
// that are selected, and turns their hits into snapshots. It knows nothing of
// a server: the agent and the trace command both drive it.
package engine

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/calibrate"
	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

const (
	// tick is how often processes are scanned and counters read.
	// It slows once nothing has happened for a while, since waking up is most
	// of what an idle agent costs.
	tick, idleTick, idleAfter = 500 * time.Millisecond, time.Second, 10 * time.Second
	// rescanSpacing bounds the scans that exits and execs bring forward.
	rescanSpacing = 20 * time.Millisecond
	// A call that is open for longer than this is reported as unfinished.
	maxCall = 2 * time.Minute
	// Attaching and detaching block in the kernel, each on a thread, so only so many may at once.
	// Attaches take a host-wide lock in turn, and more of them would only hold up a disarm.
	maxAttaching, maxDisarming, maxClosing = 4, 128, 128
)

// Options configure an Engine.
type Options struct {
	Budgets governor.Budgets
	// AgentBudget is for turning records into snapshots, in percent of one core; 0 for no bound.
	AgentBudget float64
	Builds      builds.Options
	Kernel      bpf.Options

	// Deliver takes a snapshot, whole but for its ID and host, or reports that
	// it was dropped. It is called by one goroutine at a time.
	Deliver func(*probes.Snapshot) bool
	// Offer, if set, is called when Deliver has had all that there is for now. The
	// snapshots of probes that are being sampled then come together, once a beat.
	Offer func()
	// Check, if set, blocks for as long as the caller is hung. While it or Deliver is stuck, there are no traps.
	Check func()
}

// Engine is safe for concurrent use.
type Engine struct {
	kernel   *bpf.Runtime
	traps    plan.Traps
	budgets  governor.Budgets
	redact   *redact.Rules
	builds   *builds.Cache
	governor *governor.Governor
	records  *records
	lease    lease

	changed, rescan, rested       signal
	attaching, disarming, closing chan struct{}
	looking                       chan struct{}

	stop  context.CancelFunc
	loops sync.WaitGroup
	work  sync.WaitGroup // for processes and instances

	mu        sync.Mutex
	processes map[int]*process // all that are selected, Go or not
	claims    map[int]*claims
	services  index[*process] // those that can be probed
	probes    map[string]*probe
	targets   index[*probe]
	tallies   map[string]*tally
	room      room
	past      probes.Tally // of every run that has closed
	opening   int

	problem      string
	unidentified int
}

// A signal wakes one goroutine, once for any number of raises.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// New loads the interpreter. Its error names the privilege or the kernel that is missing.
func New(o Options) (_ *Engine, err error) {
	e := &Engine{
		governor: governor.New(o.Budgets, rand.New(rand.NewPCG(rand.Uint64(), 0)), time.Now()),
		budgets:  o.Budgets, redact: o.Builds.Redact,
		changed: newSignal(), rescan: newSignal(), rested: newSignal(),
		stop: func() {}, lease: lease{check: o.Check, wanted: newSignal()},
		attaching: make(chan struct{}, maxAttaching),
		disarming: make(chan struct{}, maxDisarming), closing: make(chan struct{}, maxClosing),
		looking:   make(chan struct{}, maxLooking),
		processes: map[int]*process{}, claims: map[int]*claims{}, services: index[*process]{},
		probes: map[string]*probe{}, targets: index[*probe]{}, tallies: map[string]*tally{}, room: newRoom(),
	}
	if e.kernel, err = bpf.Load(o.Kernel); err != nil {
		return nil, err
	}
	var calibrated func()
	o.Builds.Changed, o.Builds.Closed = e.buildChanged, e.fileClosed
	if e.traps, calibrated, err = calibrate.Traps(e.kernel); err == nil {
		e.builds, err = builds.New(o.Builds)
	}
	if err != nil {
		_ = e.kernel.Close()
		return nil, err
	}
	e.work.Go(calibrated)
	e.records = startRecords(e.kernel, o)
	return e, nil
}

// Watch begins to look for processes. Call it once. It fails if a selector
// names a pid that does not exist.
func (e *Engine) Watch(selection discover.Selection) error {
	scanner, err := discover.NewScanner(selection)
	if err != nil {
		return err
	}
	e.scan(scanner)
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	e.loops.Go(func() { e.watch(ctx, scanner) })
	e.loops.Go(func() { e.resume(ctx) })
	e.loops.Go(func() { e.keepLease(ctx) })
	return nil
}

// Traps returns what a trap costs on this host.
func (e *Engine) Traps() plan.Traps { return e.traps }

// Changed receives when Report may have news.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

// Close detaches everything and delivers the last snapshots. Report then has the final counts.
func (e *Engine) Close() {
	e.stop()
	e.loops.Wait()
	e.records.hurry()
	e.mu.Lock()
	for _, p := range e.processes {
		e.removeProcess(p)
	}
	e.mu.Unlock()
	e.work.Wait()
	e.builds.Close()
	_ = e.kernel.Close()
	e.records.wait()
}

func (e *Engine) watch(ctx context.Context, scanner *discover.Scanner) {
	timer := time.NewTimer(tick)
	defer timer.Stop()
	swept, busy := time.Now(), time.Now()
	for ticks := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-e.rescan:
			e.scan(scanner)
			busy = time.Now()
			time.Sleep(rescanSpacing)
			continue
		case <-timer.C:
		}
		if e.scan(scanner) {
			busy = time.Now()
		}
		if time.Since(busy) < idleAfter {
			timer.Reset(tick)
		} else {
			timer.Reset(idleTick)
		}
		if ticks++; !e.observeAll(ticks%ticksPerBeat == 0) {
			continue
		}
		if time.Since(swept) > maxCall/8 {
			swept = time.Now()
			if err := e.kernel.Expire(maxCall); err != nil {
				slog.Warn("could not expire open calls", "error", err)
			}
			// What the kernel abandons ends by a record, unless the ring was full.
			e.records.abandon(swept.Add(-2 * maxCall))
		}
	}
}

// resume arms the instances that the governor has disarmed, each in its turn.
func (e *Engine) resume(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.rested:
		case <-timer.C:
		}
		if next := e.governor.Resume(time.Now()); !next.IsZero() {
			timer.Reset(time.Until(next))
		}
	}
}
