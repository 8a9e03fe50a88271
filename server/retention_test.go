package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/probes"
)

func TestRetentionSparesAQuietProbeAndReportsWhatItRemoved(t *testing.T) {
	for _, nats := range []string{"", natstest.Start(t, 1).URL()} {
		r := newRig(t, func(r *rig) { r.nats, r.config.RetainBytes = nats, 100_000 })
		a := r.agent("a", shop(1))
		quiet, noisy := r.create(nil), r.create(nil)
		a.emit(quiet.ID, 1, 3)
		a.large(noisy.ID, 30, 10_000)
		r.await(noisy.ID, "9 of 30 are left", func(p probes.Probe) bool { return p.Counts.Stored == 30 && p.Removed == 21 })
		for id, held := range map[string]int{quiet.ID: 3, noisy.ID: 9} {
			p := want[probes.Probe](r, 200, "GET /probes/"+id, nil)
			if got, err := r.Snapshots(t.Context(), id, 0); err != nil || len(got) != held || int(p.Counts.Stored-p.Removed) != held {
				t.Errorf("%d are listed of %d stored and %d removed, want %d: %v", len(got), p.Counts.Stored, p.Removed, held, err)
			}
		}
	}
}

func TestAStreamThatNATSHasNoConsumerForIsRefused(t *testing.T) {
	config := filepath.Join(t.TempDir(), "conf")
	must(t, os.WriteFile(config, []byte("jetstream { limits { default_max_consumers: 2 } }"), 0o600))
	r := newRig(t, func(r *rig) { r.nats = natstest.Start(t, 1, "-c", config).URL() })
	r.stream(adminToken, "") // the server itself takes the other
	if got := r.as(adminToken, "GET /stream", nil); got.status != 503 || !strings.Contains(got.Detail, "max_consumers") {
		t.Errorf("got %d %s", got.status, got.body)
	}
}
