package explore

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/vm"
)

// Unbounded, the traps would slow a subject a thousandfold. So each probe
// captures its first hits in full and a few more each second, and is disarmed
// once it has had its fill of hits and has cost its share.
const (
	burst = 4
	rate  = 2
	fill  = 50
	share = time.Millisecond

	closers = 512 // each close blocks a thread for a grace period
)

// A probe is one place in one run.
type probe struct {
	place, what string
	plan        *plan.Plan
	skip        func(vm.Site) bool
	lasts       bool // it is never disarmed

	*bpf.Instance
	decoder   *record.Decoder
	disarmed  time.Time // zero if it was armed to the end
	accounted uint64    // snapshots and decoder errors
}

// probesAtOnce is what the limit on descriptors allows, at two links for a probe.
func probesAtOnce(t *testing.T) int {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	return int(min(limit.Cur-512, 1<<15) / 2)
}

// run runs the subject once with all the probes attached, and audits the result.
func (e *explorer) run(all []*probe) {
	r, err := bpf.Load(bpf.Options{RingBytes: 256 << 20})
	must(e.t, err)
	defer func() { must(e.t, r.Close()) }()

	byID, a := map[uint32]*probe{}, newAudit(e.found)
	var disarming errgroup.Group
	var reading sync.WaitGroup
	// Decoding is slow, and must not hold up the news that a probe is hot.
	records := make(chan bpf.Record, 1<<16)
	ended := e.program.run(e.t, func(pid int) {
		for _, p := range all {
			if err := p.attach(r, pid, e); err != nil {
				e.found.note(faults, attachFailure, fmt.Sprintf("%s: %v", p.place, err))
				continue
			}
			byID[p.ID()] = p
		}
		reading.Go(func() {
			defer close(records)
			if err := read(r, byID, records, &disarming); !errors.Is(err, bpf.ErrFlushed) {
				e.t.Error(err)
			}
		})
		reading.Go(func() {
			for rec := range records {
				a.decode(byID[rec.Instance], rec.Data)
			}
		})
	})
	var closing errgroup.Group
	closing.SetLimit(closers)
	for _, p := range byID {
		closing.Go(func() error { p.Close(); return nil })
	}
	must(e.t, errors.Join(closing.Wait(), r.Flush()))
	reading.Wait()
	must(e.t, disarming.Wait())

	for _, difference := range ended.differences(e.plain) {
		e.found.note(faults, changedVerdict, difference)
	}
	if left := r.Usage(); left != (bpf.Usage{}) {
		e.found.note(faults, wrongCount, fmt.Sprintf("the kernel still holds %+v", left))
	}
	for _, p := range byID {
		if a.settle(p); p.Counters().Hits > 0 {
			e.hit[p.place] = true
		}
	}
	a.pairing()
	e.t.Logf("the subject took %v", ended.took.Round(time.Millisecond))
}

func (p *probe) attach(r *bpf.Runtime, pid int, e *explorer) (err error) {
	p.Instance, err = r.Install(pid, e.File, &p.plan.Program, bpf.InstallOptions{
		Rate: rate, Burst: burst, Skip: p.skip, EmulatedCost: time.Microsecond, SteppedCost: 10 * time.Microsecond,
	})
	if err != nil {
		return err
	}
	p.decoder = record.NewDecoder(&p.plan.Schema)
	p.WakeAt(share)
	if err = p.Arm(); err != nil {
		p.Close()
	}
	return err
}

// read passes records on, and disarms the probes that have had their fill.
func read(r *bpf.Runtime, byID map[uint32]*probe, records chan<- bpf.Record, disarming *errgroup.Group) error {
	for {
		rec, err := r.Read()
		if err != nil {
			return err
		}
		p := byID[rec.Instance]
		if !rec.Spent {
			records <- rec
		} else if c := p.Counters(); c.Hits < fill || p.lasts {
			p.WakeAt(c.Spent + share)
		} else {
			p.disarmed = time.Now()
			disarming.Go(func() error { p.Disarm(); return nil })
		}
	}
}
