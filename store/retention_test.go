package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/borescope/borescope/internal/testutil/natstest"
)

// wantAccounted checks that what a probe holds and what was removed add up, and returns the first.
func wantAccounted(t *testing.T, s *opened, probe string) int {
	t.Helper()
	held, c := len(s.all(probe, 1000)), s.count(probe)
	if c.Stored-c.Removed != uint64(held) {
		t.Errorf("%s holds %d, and its count is %+v", probe, held, c)
	}
	return held
}

func TestANoisyProbeLosesItsOwnSnapshotsAndNotAQuietOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		servers := []*opened{open()}
		if servers[0].Peers() != nil {
			servers = append(servers, open(), open())
		}
		s, noisy, pad := servers[0], quota("noisy", 1e6), strings.Repeat("x", 10_000)
		s.add(padded(batch("a", 1, quota("quiet", 9), 0, 3), pad))
		s.add(batch("a", 2, noisy, 0, 500)) // small at first, so that no mean size would do
		for round := range 4 {
			var wg sync.WaitGroup
			s.add(padded(batch("a", uint64(3+round), noisy, 500+50*round, 50), pad))
			for _, server := range servers {
				wg.Go(func() {
					if err := server.Trim(t.Context(), time.Time{}, 300_000); err != nil {
						t.Error(err)
					}
				})
			}
			wg.Wait()
			if quiet, held := wantAccounted(t, s, "quiet"), wantAccounted(t, s, "noisy"); quiet != 3 || held != 26 {
				t.Fatalf("the quiet probe holds %d of 3, and the noisy one %d where 26 fit", quiet, held)
			}
		}
		wantDescending(t, s.all("noisy", 100), 699, 674)
	})
}

func TestAFairShareRemovesEnoughAndNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		held, excess := make([]int64, 1+random.IntN(6)), random.Int64N(100)
		for i := range held {
			held[i] = random.Int64N(100)
		}
		removed := func(share int64) (sum int64) {
			for _, bytes := range held {
				sum += max(0, bytes-share)
			}
			return sum
		}
		share := fairShare(held, excess)
		if share > 0 && removed(share) < excess || removed(share) > 0 && removed(share+1) >= excess {
			t.Fatalf("of %v, with an excess of %d, the share is %d", held, excess, share)
		}
	}
}

func TestWhatFormatOneRemovedFromAFileIsCounted(t *testing.T) {
	path, to := filepath.Join(t.TempDir(), "db"), NATS{URL: natstest.Start(t, 1).URL()}
	s, q := openFile(t, path), quota("p", 100)
	early := batch("a", 1, q, 0, 10)
	s.add(batch("b", 1, q, 10, 10))
	between := time.Now()
	s.add(early, batch("b", 2, q, 20, 10))
	must(t, s.Trim(t.Context(), early.Snapshots[9].Time, 1<<30)) // leaves a hole in the numbers
	must(t, s.Store.(*boltStore).db.Update(func(tx *bbolt.Tx) error {
		l, err := readLedger(tx, "p")
		must(t, err)
		return tx.Bucket(recordsBucket).Put(recordKey(Counts, "p"), fmt.Appendf(sequenceKey(1), `{"stored":30,"bytes":%d}`, l.Bytes))
	}))
	s.close()
	must(t, Copy(t.Context(), path, to))
	for _, s := range []*opened{openFile(t, path), openURL(t, to.URL)} {
		must(t, s.Trim(t.Context(), between.Add(-time.Hour), 1<<30))
		if held := wantAccounted(t, s, "p"); held != 21 {
			t.Errorf("%d are held, want 21", held)
		}
		must(t, s.Trim(t.Context(), time.Time{}, 800))
		if held := wantAccounted(t, s, "p"); held == 0 || held == 21 {
			t.Errorf("%d are held after trimming", held)
		}
	}
}

func TestWhatFormatOneStoredInNATSIsCountedAndTrimmedFairly(t *testing.T) {
	s, pad := openURL(t, natstest.Start(t, 1).URL()), strings.Repeat("x", 10_000)
	raw := s.Store.(*natsStore)
	old := func(probe string, first, last int) { // with no offsets, and no sizes in the ledger
		for n := first; n <= last; n++ {
			m, err := raw.snapshotMessage(probe, position{uint64(n), uint64(n)}, fmt.Appendf(nil, `{"pad":%q,"n":%d}`, pad, n))
			must(t, err)
			_, err = raw.publish(t.Context(), m)
			must(t, err)
		}
		_, err := raw.publish(t.Context(), newMessage(countPrefix+probe, fmt.Appendf(nil, `{"stored":%d}`, last)))
		must(t, err)
	}
	old("quiet", 1, 3)
	old("gone", 8, 7)
	old("noisy", 41, 100)
	s.add(padded(batch("a", 1, quota("noisy", 1000), 101, 10), pad))
	for size, want := range []int{70, 26} {
		must(t, s.Trim(t.Context(), time.Time{}, []int64{1 << 20, 300_000}[size]))
		quiet, gone, noisy := wantAccounted(t, s, "quiet"), wantAccounted(t, s, "gone"), wantAccounted(t, s, "noisy")
		if quiet != 3 || gone != 0 || noisy < want || noisy > want+1 {
			t.Errorf("they hold %d, %d and %d, want 3, 0 and %d", quiet, gone, noisy, want)
		}
	}
}

func TestASlowBackupDoesNotGrowTheStore(t *testing.T) {
	dir := t.TempDir()
	s, q := openFile(t, filepath.Join(dir, "db")), quota("p", 1e6)
	s.add(batch("a", 1, q, 0, 10))
	backup := &stalled{meanwhile: func() {
		for i := range 30 { // 30 MB in all
			s.add(padded(batch("a", uint64(i+2), q, 0, 100), strings.Repeat("x", 10_000)))
			must(t, s.Trim(t.Context(), time.Time{}, 2<<20))
		}
	}}
	must(t, s.Backup(t.Context(), backup))
	if info, _ := os.Stat(filepath.Join(dir, "db")); info.Size() > 10<<20 {
		t.Errorf("the file has grown to %d bytes", info.Size())
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestSnapshotsWaitRatherThanGrowTheStoreWhileABackupIsCopiedToASlowDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s, q := openFile(t, path), quota("p", 1e6)
	var wg sync.WaitGroup
	must(t, s.Store.(*boltStore).copyTo(t.Context(), &stalled{meanwhile: func() {
		done := make(chan struct{})
		wg.Go(func() {
			defer close(done)
			for i := range 30 {
				s.add(padded(batch("a", uint64(i+1), q, 0, 100), strings.Repeat("x", 10_000)))
				must(t, s.Trim(t.Context(), time.Time{}, 2<<20))
			}
		})
		select {
		case <-done:
		case <-time.After(time.Second): // it is waiting, as it should
		}
	}}))
	wg.Wait()
	if info, _ := os.Stat(path); info.Size() > 12<<20 || s.count("p").Stored != 3000 {
		t.Errorf("the file has grown to %d bytes, and the count is %+v", info.Size(), s.count("p"))
	}
}

func TestALargePageHoldsOneDocumentAtATimeAndSkipsThoseRemovedMeanwhile(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, pad := open(), strings.Repeat("x", 300_000)
		s.add(padded(batch("a", 1, quota("p", 100), 0, 5), pad))
		between := time.Now()
		s.add(padded(batch("a", 2, quota("p", 100), 5, 15), pad))
		page, err := s.Snapshots(t.Context(), "p", "", 100)
		must(t, err)
		if page.Memory() > 2*len(pad) {
			t.Errorf("the page holds %d bytes", page.Memory())
		}
		must(t, s.Trim(t.Context(), between, 1<<30))
		var list []document
		must(t, json.Unmarshal(fmt.Appendf(nil, "[%s]", bytes.Join(documents(t, page), []byte(","))), &list))
		wantDescending(t, list, 19, 5)
	})
}
