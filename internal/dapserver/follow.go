package dapserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// maxHits bounds the stops that are remembered, shown or not.
const maxHits = 100_000

// news is a frame of a breakpoint's stream, or why that has broken.
type news struct {
	of    *breakpoint
	frame client.Frame
	err   error
	final bool // it will not be tried again
}

// A hit is a snapshot to stop at. The server keeps it until it is shown.
type hit struct {
	of       *breakpoint
	snapshot string
}

func (s *session) follow(ctx context.Context, b *breakpoint) {
	ctx, b.unfollow = context.WithCancel(ctx)
	c, probe := s.client, b.probe
	tell := func(n news) {
		select {
		case s.news <- n:
		case <-ctx.Done():
		}
	}
	s.followers.Go(func() {
		for tries := 0; ctx.Err() == nil; tries++ {
			err := c.Stream(ctx, probe, func(f client.Frame) error {
				tries = 0
				tell(news{of: b, frame: f})
				return nil
			})
			refusal, refused := errors.AsType[*client.Error](err)
			final := refused && refusal.Status < http.StatusTooManyRequests
			if tries == 0 || final {
				tell(news{of: b, err: err, final: final})
			}
			if final {
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(wire.Backoff(tries)):
			}
		}
	})
}

func (s *session) hear(ctx context.Context, n news) {
	switch b, f := n.of, n.frame; {
	case b.probe == "": // it has been removed meanwhile
	case f.Deleted || isGone(n.err):
		s.forget(b)
		s.mark(b, false, "Someone has removed its probe. Set the breakpoint again.")
	case n.err != nil:
		text := "Its snapshots cannot be followed: " + explain(n.err)
		if !n.final {
			text += ". Trying again."
		}
		b.diagnosis = ""
		s.mark(b, false, text)
		s.say("%s", text)
	case f.Snapshot != nil:
		s.take(b, f.Snapshot)
	case f.Status != nil:
		s.diagnose(b, f.Status)
	default: // ready or gap, before which some may have been missed
		s.catchUp(ctx, b)
	}
	s.showNext(ctx)
}

func (s *session) catchUp(ctx context.Context, b *breakpoint) {
	const most = 100
	p, err := s.client.Probe(ctx, b.probe)
	var stored []probes.Snapshot
	if err == nil && p.Counts.Stored > uint64(len(b.seen)) {
		stored, err = s.client.Snapshots(ctx, b.probe, most)
	}
	if err != nil {
		s.say("Some snapshots may have been missed: %v", err)
		return
	}
	if len(stored) == most && !b.seen[stored[most-1].ID] {
		s.say("Some snapshots were missed here. They are at %s/probes/%s", s.client.Server(), b.probe)
	}
	for _, snapshot := range slices.Backward(stored) {
		s.take(b, &snapshot)
	}
	s.diagnose(b, &p.Status)
}

func (s *session) take(b *breakpoint, snapshot *probes.Snapshot) {
	if b.seen[snapshot.ID] {
		return
	}
	b.seen[snapshot.ID] = true // as many as the probe's limits.snapshots
	switch {
	case b.log != "":
		s.event("output", dap.OutputEventBody{
			Category: "stdout", Output: render.Text(snapshot.Message) + "\n",
			Source: &dap.Source{Path: b.path}, Line: b.shown.Line,
		})
	case len(s.hits) < maxHits:
		if s.hits = append(s.hits, hit{b, snapshot.ID}); len(s.hits) == maxHits {
			s.say("%d stops are kept, and no more will be. Remove a breakpoint to make room.", maxHits)
		}
	}
}

// diagnose keeps the reason for having no stops in the gutter, and puts trouble in the console too.
func (s *session) diagnose(b *breakpoint, status *probes.Status) {
	d := status.Diagnosis
	if d.Code == b.diagnosis {
		return
	}
	b.diagnosis = d.Code
	live := status.State == probes.Active || status.State == probes.Pending && !d.Trouble
	s.mark(b, live, strings.TrimSpace(render.Text(d.Text)+" "+b.warnings))
	if d.Trouble || !live {
		s.say("%s: %s", b.name(), d.Text)
	}
}

func (b *breakpoint) name() string {
	if b.path == "" {
		return b.function + b.on
	}
	return render.Place(&probes.Spec{File: strings.ReplaceAll(b.path, `\`, "/"), Line: b.line})
}

func (s *session) mark(b *breakpoint, verified bool, message string) {
	b.shown.Verified, b.shown.Message = verified, message
	s.event("breakpoint", dap.BreakpointEventBody{Reason: "changed", Breakpoint: b.shown})
}
