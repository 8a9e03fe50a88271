package store

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
)

// numbers returns a function that collects the numbers of snapshots.
func numbers(t *testing.T, into *[]int) func([]byte) {
	return func(snapshot []byte) {
		var d document
		if err := json.Unmarshal(snapshot, &d); err != nil || d.ID == "" {
			t.Errorf("got %s: %v", snapshot, err)
		}
		*into = append(*into, d.N)
	}
}

func TestScanGoesByTheTimeOfTheHit(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, began := open(), time.Now().Add(-time.Hour)
		at := func(n int) time.Time { return began.Add(time.Duration(n) * time.Second) }
		timed := func(b Batch, first int) Batch {
			for i := range b.Snapshots {
				b.Snapshots[i].Time = at(first + i)
			}
			return b
		}
		q := quota("p", 1000)
		s.add(timed(batch("prompt", 1, q, 100, 100), 100))
		s.add(timed(batch("late", 1, q, 0, 100), 0), timed(batch("late", 2, quota("other", 1000), 90, 20), 90))
		var got []int
		must(t, s.Scan(t.Context(), "p", at(98), at(101), numbers(t, &got)))
		must(t, s.Scan(t.Context(), "none", at(0), at(200), numbers(t, &got)))
		if slices.Sort(got); !slices.Equal(got, []int{98, 99, 100, 101}) {
			t.Errorf("got %v", got)
		}
		got = nil
		if must(t, s.Scan(t.Context(), "p", began.AddDate(-100, 0, 0), began.AddDate(100, 0, 0), numbers(t, &got))); len(got) != 200 {
			t.Errorf("got %d of 200", len(got))
		}
	})
}

func TestStoredHearsOfNoRepeatAndNothingOverTheLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s, q := open(), quota("p", 3)
		var got []int
		for _, b := range []Batch{batch("a", 1, q, 1, 2), batch("a", 1, q, 1, 2), batch("a", 2, q, 3, 2)} {
			b.Stored = numbers(t, &got)
			s.add(b)
		}
		if !slices.Equal(got, []int{1, 2, 3}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestACommitInDoubtIsAnnouncedOnlyIfItWasThisServers(t *testing.T) {
	var got []string
	var doubtful receipts
	now := time.Now()
	for _, source := range []string{"ours", "theirs", "undecided"} {
		r := receipt{source: source, after: 7, at: now, documents: [][]byte{[]byte(source)}, stored: func(d []byte) { got = append(got, string(d)) }}
		_ = doubtful.conclude([]receipt{r}, ErrUnavailable)
		_ = doubtful.conclude([]receipt{r}, ErrConflict)
	}
	for range 2 {
		doubtful.settle(map[string]*versioned[mark]{
			"ours": {mark{Time: now.Round(0)}, 9}, "theirs": {mark{Time: now.Add(1)}, 9}, "undecided": {mark{}, 7},
		})
	}
	if !slices.Equal(got, []string{"ours"}) || len(doubtful) != 1 {
		t.Errorf("announced %v, with %d still in doubt", got, len(doubtful))
	}
}
