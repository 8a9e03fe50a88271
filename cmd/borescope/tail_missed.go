package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

// maxMissed bounds what is read of one probe after a break.
const maxMissed = 10_000

// catchUp prints what was stored since the last connection, or on the first notes where the store stands.
func (t *tail) catchUp(ctx context.Context) (err error) {
	all := make([]probes.Probe, 1)
	if t.probe.ID == "" {
		all, err = t.client.Probes(ctx)
	} else {
		all[0], err = t.client.Probe(ctx, t.probe.ID)
	}
	if err != nil {
		return err
	}
	first := t.passed == nil
	if first {
		t.passed = map[string]uint64{}
	}
	for _, p := range all {
		if !first && p.Metric == nil && p.Counts.Stored > t.passed[p.ID] {
			if err := t.printBetween(ctx, p.ID, t.passed[p.ID], p.Counts.Stored); err != nil {
				return err
			}
		}
		t.passed[p.ID] = p.Counts.Stored
	}
	return nil
}

// printBetween prints a probe's snapshots whose numbers are above from, up to to.
func (t *tail) printBetween(ctx context.Context, probe string, from, to uint64) error {
	// The list is by time, so some that came sooner or later are among them.
	missed := int(to - from)
	newest, err := t.client.Snapshots(ctx, probe, min(2*missed+100, maxMissed))
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	for _, s := range slices.Backward(newest) {
		if n := store.Number(s.ID); n > from && n <= to {
			if missed--; t.old[s.ID] {
				continue
			}
			if err := t.print(&s); err != nil {
				return err
			}
		}
	}
	if missed > 0 {
		t.screen.note(fmt.Sprintf("Not printed here: %s that the probe %s stored meanwhile.", render.Count(missed, "snapshot"), probe))
	}
	return nil
}
