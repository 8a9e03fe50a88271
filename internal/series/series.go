// Package series adds up the series of metric probes: a host's over its
// processes, and the fleet's over its hosts.
package series

import (
	"math"
	"slices"

	"github.com/borescope/borescope/probes"
)

// Names are the values of a metric's By that have a series of their own. They
// are never taken back, since a series that moved into Other would decrease.
type Names []string

// Admit returns the names with those of a list added, while there is room.
func (n Names) Admit(list []probes.Series) Names {
	n = slices.Clip(n)
	for _, s := range list {
		if len(n) < probes.MaxSeries && !s.Other && !slices.Contains(n, s.By) {
			n = append(n, s.By)
		}
	}
	return n
}

// Bucket 0 is up to 0, and bucket i up to 2^(i-1).
const buckets = 65

func bucketOf(upTo float64) int {
	_, exponent := math.Frexp(max(upTo, 0))
	return min(max(exponent, 0), buckets-1)
}

// Sum adds lists that have been admitted. The result has the order of the
// names, then Other, and leaves out series that have no hits.
func (n Names) Sum(lists ...[]probes.Series) []probes.Series {
	index := make(map[string]int, len(n))
	sums := make([]probes.Series, len(n)+1)
	for i, name := range n {
		index[name], sums[i].By = i, name
	}
	sums[len(n)].Other = true
	counts := make([][buckets]uint64, len(sums))
	for _, list := range lists {
		for _, s := range list {
			i, named := index[s.By]
			if !named || s.Other {
				i = len(n)
			}
			sums[i].Count += count(s)
			sums[i].Sum += s.Sum
			for _, b := range s.Buckets {
				counts[i][bucketOf(b.UpTo)] += b.Count
			}
		}
	}
	var all []probes.Series
	for i, s := range sums {
		for b, hits := range &counts[i] {
			if hits > 0 {
				s.Buckets = append(s.Buckets, probes.Bucket{UpTo: math.Floor(math.Ldexp(1, b-1)), Count: hits})
			}
		}
		if s.Count > 0 {
			all = append(all, s)
		}
	}
	return all
}

// count goes by a histogram's buckets: the kernel is read while it counts, so Count can be a hit apart.
func count(s probes.Series) (hits uint64) {
	if len(s.Buckets) == 0 {
		return s.Count
	}
	for _, b := range s.Buckets {
		hits += b.Count
	}
	return hits
}

// Hits adds up a list's counts.
func Hits(list []probes.Series) (hits uint64) {
	for _, s := range list {
		hits += s.Count
	}
	return hits
}
