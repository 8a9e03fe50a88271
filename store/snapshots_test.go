package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestSnapshotsComeBackNewestFirstAndByID(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, q := open(), quota("p", 1e6)
		s.add(batch("a", 1, q, 0, 1100), batch("a", 2, quota("other", 10), 0, 3), batch("a", 3, q, 1100, 100))
		wantDescending(t, s.all("p", 400), 1199, 0)
		wantDescending(t, s.all("other", 1), 2, 0)
		d := s.all("other", 10)[1]
		text, err := s.Snapshot(t.Context(), d.ID)
		must(t, err)
		if want := fmt.Sprintf(`{"n":1,"id":%q,"probe":"other","host":"host of a"}`, d.ID); string(text) != want {
			t.Errorf("got %s, want %s", text, want)
		}
		for _, id := range []string{"", "other", "other-9-1", "none-1-1", d.ID + "0"} {
			if _, err := s.Snapshot(t.Context(), id); !errors.Is(err, ErrNotFound) {
				t.Errorf("snapshot %q: %v", id, err)
			}
		}
		if _, err := s.Snapshots(t.Context(), "p", "not a cursor", 1); !errors.Is(err, ErrCursor) {
			t.Errorf("a bad cursor gave %v", err)
		}
	})
}

func TestALateSnapshotTakesItsPlaceInTime(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, q := open(), quota("p", 10)
		early := batch("a", 1, q, 0, 2)
		s.add(batch("b", 1, q, 2, 2))
		s.add(early)
		wantDescending(t, s.all("p", 10), 3, 0)
	})
}

func TestARepeatedBatchIsStoredOnceEvenAfterARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, q := open(), quota("p", 100)
		one, two := batch("a", 1, q, 0, 5), batch("a", 4, q, 5, 5)
		s.add(one)
		s.add(one, two)
		s.close()
		s = open()
		s.add(one, two, batch("a", 5, q, 10, 1))
		s.add(batch("b", 1, q, 11, 1))
		wantDescending(t, s.all("p", 100), 11, 0)
		if got := s.count("p"); got != (Count{Stored: 12}) {
			t.Errorf("count is %+v", got)
		}
	})
}

func TestTheLimitIsExactAmongSourcesAndServers(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		servers := []*opened{open()}
		if servers[0].Peers() != nil {
			servers = append(servers, open(), open())
		}
		var wg sync.WaitGroup
		for source := range 12 {
			wg.Go(func() {
				for seq := range 10 {
					b := batch(fmt.Sprint("s", source), uint64(seq+1), quota("p", 777), source*1000+seq*10, 10)
					for try := range 2 { // as after a failover
						if err := servers[(source+try)%len(servers)].Append(t.Context(), []Batch{b}); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		wg.Wait()
		seen := map[int]bool{}
		for _, d := range servers[0].all("p", 1000) {
			seen[d.N] = true
		}
		for _, s := range servers {
			if got := s.count("p"); got != (Count{Stored: 777, Dropped: 423}) || len(seen) != 777 {
				t.Errorf("count is %+v, with %d different snapshots", got, len(seen))
			}
		}
	})
}

func TestABatchOfManyProbesOrOfLargeSnapshotsIsStoredWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, b := open(), batch("a", 1, nil, 0, 700)
		for i := range b.Snapshots[1:] { // the first is of a deleted probe
			b.Snapshots[i+1].Quota = quota(fmt.Sprint("p", i+1), 1)
		}
		pad := strings.Repeat("more than one message of NATS holds ", 60_000)
		s.add(b, padded(batch("a", 2, quota("large", 5), 0, 3), pad))
		for _, i := range []int{1, 498, 499, 500, 501, 699} {
			wantDescending(t, s.all(fmt.Sprint("p", i), 5), i, i)
		}
		if list := s.all("large", 5); len(list) != 3 || list[0].Pad != pad {
			t.Errorf("%d large snapshots came back, or not whole", len(list))
		}
	})
}

func TestAFleetRateLetsInABacklogButNotAFlood(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		backlog := batch("a", 1, &Quota{Probe: "steady", Snapshots: 1000, Rate: 0.01, Burst: 5}, 0, 50)
		for i := range backlog.Snapshots {
			backlog.Snapshots[i].Time = time.Now().Add(time.Duration(i-50) * 100 * time.Second)
		}
		s.add(backlog, batch("a", 2, &Quota{Probe: "flood", Snapshots: 1000, Rate: 0.01, Burst: 5}, 0, 50))
		if steady, flood := s.count("steady"), s.count("flood"); steady != (Count{Stored: 50}) || flood != (Count{Stored: 5, RateLimited: 45}) {
			t.Errorf("steady: %+v, flood: %+v", steady, flood)
		}
	})
}

func TestFollowGivesWhatIsStoredFromThenOn(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		s.add(batch("a", 1, quota("p", 3), 0, 1))
		one, all := make(chan string, 10), make(chan string, 10)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		must(t, s.Follow(ctx, "p", func(probe string, text []byte) { one <- probe + string(text[:6]) }, s.failed))
		must(t, s.Follow(ctx, "", func(probe string, text []byte) { all <- probe + string(text[:6]) }, s.failed))
		s.add(batch("a", 2, quota("q", 3), 7, 1), batch("a", 3, quota("p", 3), 1, 5), batch("a", 4, quota("q", 3), 8, 1))
		eventually(t, "all have come", func() bool { return len(one) == 2 && len(all) == 4 })
		if got := <-one + <-one + " " + <-all + <-all + <-all + <-all; got != `p{"n":1p{"n":2 q{"n":7p{"n":1p{"n":2q{"n":8` {
			t.Errorf("got %s", got)
		}
	})
}

func TestDropTakesOneProbesSnapshotsAndCount(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		s.add(batch("a", 1, quota("p", 9), 0, 3), batch("a", 2, quota("pp", 9), 0, 3))
		must(t, s.Drop(t.Context(), "p"))
		must(t, s.Drop(t.Context(), "never"))
		if n := len(s.all("p", 9)); n != 0 || s.count("p") != (Count{}) {
			t.Errorf("%d snapshots and the count %+v are left", n, s.count("p"))
		}
		wantDescending(t, s.all("pp", 9), 2, 0)
	})
}

func TestTrimRemovesTheOldAndLeavesCountsAndMarks(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, p, q, pad := open(), quota("p", 1e6), quota("q", 1e6), strings.Repeat("x", 2000)
		first := padded(batch("a", 1, p, 0, 50), pad)
		s.add(first)
		between := time.Now()
		s.add(padded(batch("a", 2, q, 0, 100), pad), padded(batch("a", 3, p, 50, 100), pad))

		must(t, s.Trim(t.Context(), between.Add(-time.Hour), 1<<30))
		wantDescending(t, s.all("p", 1000), 149, 0)
		must(t, s.Trim(t.Context(), between, 1<<30))
		wantDescending(t, s.all("p", 100), 149, 50)

		must(t, s.Trim(t.Context(), between, 300_000))
		for probe, newest := range map[string]int{"p": 149, "q": 99} {
			left := s.all(probe, 1000)
			if len(left) < 60 || len(left) > 75 {
				t.Fatalf("%d of %s's snapshots are left, with room for about 70", len(left), probe)
			}
			wantDescending(t, left, newest, newest+1-len(left))
		}

		must(t, s.Trim(t.Context(), time.Now(), 1<<30))
		s.add(first)
		if n := len(s.all("p", 10)); n != 0 || s.count("p").Stored != 150 || s.count("p").Removed != 150 {
			t.Errorf("%d snapshots are left, and the count is %+v", n, s.count("p"))
		}
	})
}
