package spool

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func open(t *testing.T, dir string, limit int64) *Spool {
	s, err := Open(dir, limit)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func addBatches(t *testing.T, s *Spool, names ...string) {
	for _, name := range names {
		if !s.Add(&probes.Snapshot{Probe: name}) {
			t.Fatalf("no room for %s", name)
		}
		s.Flush()
	}
}

// waiting returns what a new connection could send without an acknowledgement.
func waiting(t *testing.T, s *Spool) (names []string, last wire.Batch) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for {
		b, err := s.Next(ctx, last.Seq)
		if err != nil {
			return names, last
		}
		items, err := wire.Items(b.Data)
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range items {
			names = append(names, item.Probe)
		}
		last = b
	}
}

func expect(t *testing.T, s *Spool, want ...string) wire.Batch {
	t.Helper()
	got, last := waiting(t, s)
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	return last
}

func TestUnacknowledgedBatchesOutliveTheAgent(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 1<<20)
	s.Add(&probes.Snapshot{Probe: "a"})
	s.Ack(expect(t, s, "a").Seq)
	addBatches(t, s, "b", "c")
	before := expect(t, s, "b", "c")

	s = open(t, dir, 1<<20)
	if after := expect(t, s, "b", "c"); after.Spool != before.Spool || after.Seq != before.Seq {
		t.Errorf("batch %s/%d came back as %s/%d", before.Spool, before.Seq, after.Spool, after.Seq)
	}
	s.Ack(before.Seq)
	if bytes, _ := s.State(); bytes != 0 {
		t.Errorf("%d bytes are left", bytes)
	}

	s = open(t, dir, 1<<20)
	addBatches(t, s, "d")
	if after := expect(t, s, "d"); after.Seq <= before.Seq {
		t.Errorf("batch %d follows %d", after.Seq, before.Seq)
	}
}

func TestOnlyAWindowIsInFlight(t *testing.T) {
	s := open(t, t.TempDir(), 1<<20)
	window := slices.Repeat([]string{"a"}, wire.Window)
	addBatches(t, s, append(window, "b")...)
	s.Ack(expect(t, s, window...).Seq)
	expect(t, s, "b")
}

func TestTornBatchIsSkipped(t *testing.T) {
	dir := t.TempDir()
	addBatches(t, open(t, dir, 1<<20), "a", "b", "c")
	files, _ := filepath.Glob(filepath.Join(dir, "*"+suffix))
	if os.Truncate(files[0], 0) != nil || os.Truncate(files[1], 30) != nil {
		t.Fatal("could not damage the files")
	}
	expect(t, open(t, dir, 1<<20), "c")
}

func TestFullSpoolRefusesUntilAcknowledged(t *testing.T) {
	s := open(t, t.TempDir(), 2*block)
	addBatches(t, s, "a", "b")
	if _, problem := s.State(); s.Add(&probes.Snapshot{}) || !strings.Contains(problem, "full") {
		t.Fatalf("a full spool took a snapshot, or says %q", problem)
	}
	s.Ack(expect(t, s, "a", "b").Seq)
	addBatches(t, s, "c")
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, stateFile), []byte(`{"format": 2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, 1); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}
