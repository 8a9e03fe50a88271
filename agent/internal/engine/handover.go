package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
)

// A lineage is the instances that one probe has had in one process, from edit
// to edit. Each call is a hit of just one of their runs: a run has every hit
// until its successors are attached, and then keeps the calls that it has open.
type lineage struct {
	ctx    context.Context // ends when the probe is no longer wanted in the process
	cancel context.CancelFunc

	handing sync.Mutex    // held through a handover
	runs    []*run        // all that are open, oldest first; guarded by the engine
	kin     *bpf.Instance // the first that was installed; guarded by handing
}

func newLineage() *lineage {
	l := new(lineage)
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// inCharge returns the lineage's runs that are not retired.
func (in *instance) inCharge() []*run {
	in.engine.mu.Lock()
	defer in.engine.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.lineage.runs), func(r *run) bool { return isClosed(r.retired) })
}

// takeOver starts a run for each of the parts that choose returns, in place of the runs that it returns.
func (a *attempt) takeOver(choose func() ([]*run, []part)) {
	a.lineage.handing.Lock()
	defer a.lineage.handing.Unlock()
	if isClosed(a.replaced) || a.ctx.Err() != nil {
		return
	}
	from, parts := choose()
	var to []*run
	for _, p := range parts {
		r, err := a.install(p)
		if err != nil {
			a.abort(err)
			break
		}
		to = append(to, r)
	}
	armed := map[*run]bool{}
	a.handOver(from, to, func() {
		for _, r := range to {
			r.followKeepers() // first, so that the first hits have their values
			err := r.attach(r.kernel.Arm)
			r.keeping = r.keeping && err == nil
			if err != nil && !errors.Is(err, bpf.ErrLapsed) { // after a lapse, the run tries again by itself
				a.abort(err)
			}
			armed[r] = err == nil && a.ctx.Err() == nil
		}
	})
	for _, r := range to {
		r.start(armed[r])
	}
	if a.ctx.Err() == nil {
		a.setActive()
	}
}

// retireEarlier ends the hits of the revisions before one that has failed.
func (in *instance) retireEarlier() {
	in.lineage.handing.Lock()
	defer in.lineage.handing.Unlock()
	if !isClosed(in.replaced) {
		in.handOver(in.inCharge(), nil, func() {})
	}
}

// handOver retires runs at the moment when arm has attached their successors.
func (in *instance) handOver(from, to []*run, arm func()) {
	in.engine.kernel.HandOver(kernelsOf(from), kernelsOf(to), arm)
	for _, r := range from {
		r.mu.Lock()
		r.meter.stop(time.Now())
		r.mu.Unlock()
		close(r.retired)
	}
}

func kernelsOf(runs []*run) (kernels []*bpf.Instance) {
	for _, r := range runs {
		kernels = append(kernels, r.kernel)
	}
	return kernels
}

// start gives a run its goroutine, which closes it in the end.
func (r *run) start(armed bool) {
	attached := governor.Disarmed
	if armed {
		attached = governor.Armed
		r.setArmed(true)
	}
	r.running.Go(func() {
		defer r.close()
		if err := r.follow(attached); err != nil {
			r.abort(err)
		}
	})
}
