package series

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/borescope/borescope/probes"
)

func TestSumMergesBuckets(t *testing.T) {
	a := []probes.Series{{By: "", Count: 3, Sum: 5, Buckets: []probes.Bucket{{UpTo: 1, Count: 1}, {UpTo: 2, Count: 2}}}}
	b := []probes.Series{
		{Other: true, Count: 1, Buckets: []probes.Bucket{{UpTo: 1 << 63, Count: 1}}},
		{By: "", Count: 9, Sum: -1, Buckets: []probes.Bucket{{UpTo: 0, Count: 1}, {UpTo: 2, Count: 1}}},
	}
	want := []probes.Series{{Count: 5, Sum: 4, Buckets: []probes.Bucket{{UpTo: 0, Count: 1}, {UpTo: 1, Count: 1}, {UpTo: 2, Count: 3}}}, b[0]}
	if got := Names(nil).Admit(a).Admit(b).Sum(a, b); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoSeriesDecreasesAndNoHitIsLost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var names Names
	sources := make([][]probes.Series, 5)
	before := map[string]uint64{}
	for hits := uint64(1); hits <= 1000; hits++ {
		source := &sources[random.IntN(len(sources))]
		*source = append(*source, probes.Series{By: fmt.Sprint(random.IntN(300)), Count: 1})
		names = names.Admit(*source)
		total, now := names.Sum(sources...), map[string]uint64{}
		for _, s := range total {
			now[s.By] = s.Count
		}
		for by, count := range before {
			if now[by] < count {
				t.Fatalf("%q fell from %d to %d", by, count, now[by])
			}
		}
		if before = now; Hits(total) != hits || len(total) > probes.MaxSeries+1 {
			t.Fatalf("%d hits became %d in %d series", hits, Hits(total), len(total))
		}
	}
	if before[""] == 0 {
		t.Error("nothing went to Other")
	}
}
