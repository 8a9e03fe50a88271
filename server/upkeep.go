package server

import (
	"context"
	"errors"
	"time"

	"github.com/borescope/borescope/server/internal/mirror"
)

// trim holds snapshots to their retention.
func (s *Server) trim(ctx context.Context) {
	s.every(ctx, time.Second, "old snapshots cannot be removed", func() error {
		return s.config.Store.Trim(ctx, time.Now().Add(-s.config.RetainFor), s.config.RetainBytes)
	})
}

// keepAtLeast is how long probes outlast their expiry, and builds their last process.
const keepAtLeast = 30 * 24 * time.Hour

// sweep removes everything else that has had its time.
func (s *Server) sweep(ctx context.Context) {
	s.every(ctx, time.Minute, "old records cannot be removed", func() error {
		return s.sweepBefore(ctx, time.Now().Add(-max(s.config.RetainFor, keepAtLeast)))
	})
}

func (s *Server) sweepBefore(ctx context.Context, before time.Time) error {
	a := s.api
	err := a.Store.Sync(ctx)
	if err != nil {
		return err
	}
	for _, name := range a.Hub.Agents() {
		err = errors.Join(err, a.Access.KeepName(ctx, name))
	}
	return errors.Join(err, a.Registry.Sweep(ctx, before), a.Builds.Sweep(ctx, before), a.Access.Sweep(ctx), a.Fleet.Sweep(ctx))
}

// every logs only the first of a run of failures.
func (s *Server) every(ctx context.Context, period time.Duration, failure string, fn func() error) {
	for failing := false; mirror.Sleep(ctx, period); {
		err := fn()
		if err != nil && !failing && ctx.Err() == nil {
			s.config.Log.Error(failure, "error", err)
		}
		failing = err != nil
	}
}
