package spool

import (
	"context"
	"encoding/json"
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
	s.Rewind()
	for {
		b, err := s.Next(ctx)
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

// flood adds a probe's snapshots of 16 KiB until one is refused.
func flood(s *Spool, probe string) (n int) {
	for s.Add(&probes.Snapshot{Probe: probe, Message: strings.Repeat("x", 16<<10)}) {
		n++
	}
	return n
}

// drain acknowledges all that there is, and returns each probe's lines in the order that they came.
func drain(t *testing.T, s *Spool) map[string][]int {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s.Rewind()
	lines, marks := map[string][]int{}, map[string]uint64{}
	for {
		b, err := s.Next(ctx)
		if err != nil {
			return lines
		}
		if b.Seq <= marks[b.Spool] {
			t.Fatalf("batch %d follows %d, so the server would take it for a repeat", b.Seq, marks[b.Spool])
		}
		marks[b.Spool] = b.Seq
		items, _ := wire.Items(b.Data)
		for _, item := range items {
			var snapshot probes.Snapshot
			if err := json.Unmarshal(item.JSON, &snapshot); err != nil {
				t.Fatal(err)
			}
			lines[item.Probe] = append(lines[item.Probe], snapshot.Line)
		}
		s.Ack(b.Seq)
	}
}

func TestNoisyProbesLeaveRoomEvenAfterARestart(t *testing.T) {
	const limit = 4 << 20
	dir := t.TempDir()
	s := open(t, dir, limit)
	taken := flood(s, "noisy")
	flood(s, "loud")
	s.Flush()
	s = open(t, dir, limit)
	if more := flood(s, "noisy"); more > 0 {
		t.Errorf("a restart gave a probe room for %d more", more)
	}
	addBatches(t, s, "quiet", "quiet", "quiet")
	if bytes, _ := s.State(); bytes > limit || bytes < limit*3/4 {
		t.Errorf("%d of %d bytes are used", bytes, limit)
	}
	if got := drain(t, s); len(got["noisy"]) != taken || len(got["quiet"]) != 3 {
		t.Errorf("%d of %d noisy snapshots came, and %d of 3 quiet ones", len(got["noisy"]), taken, len(got["quiet"]))
	}
	if bytes, problem := s.State(); bytes != 0 || problem != "" || len(s.inBulk) != 0 {
		t.Errorf("%d bytes are left, %v in bulk, and the problem %q", bytes, s.inBulk, problem)
	}
}

func TestQuietProbeOvertakesABacklog(t *testing.T) {
	s := open(t, t.TempDir(), 16<<20)
	taken := flood(s, "noisy")
	addBatches(t, s, "quiet")
	names, _ := waiting(t, s)
	if at := slices.Index(names, "quiet"); at < 0 || at > taken/10 {
		t.Errorf("the quiet snapshot is number %d in line, of %d", at, taken)
	}
}

func TestAProbesSnapshotsStayInOrderAcrossLanes(t *testing.T) {
	s := open(t, t.TempDir(), 16<<20)
	var want, got []int
	for line := range 300 {
		s.Add(&probes.Snapshot{Probe: "a", Line: line, Message: strings.Repeat("x", 16<<10)})
		want = append(want, line)
		if line%100 == 99 {
			got = append(got, drain(t, s)["a"]...)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// testdata/1 was written by the first release.
func TestReleasedSpoolOpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/1")); err != nil {
		t.Fatal(err)
	}
	s := open(t, dir, 1<<20)
	last := expect(t, s, "a", "b", "a")
	state, _ := os.ReadFile("testdata/1/state.json")
	if !strings.Contains(string(state), `"`+last.Spool+`"`) || last.Seq != 1<<runBits+2 {
		t.Errorf("the last batch is %s/%d, which the server would not know for a repeat", last.Spool, last.Seq)
	}
	if got := drain(t, s); !slices.Equal(got["a"], []int{1, 3}) || !slices.Equal(got["b"], []int{2}) {
		t.Errorf("got %v", got)
	}
}
