package render

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/borescope/borescope/probes"
)

// Series returns a metric probe's totals as the rows of a table.
func Series(a *probes.Aggregate) [][]string {
	amount := func(x float64) string {
		if a.Unit == "ns" {
			return duration(time.Duration(x))
		}
		return fmt.Sprintf("%.6g", x)
	}
	rows := [][]string{{"BY", "COUNT"}}
	if a.Kind == "histogram" {
		rows[0] = append(rows[0], "MEAN", "P50", "P99", "MAX")
	}
	for _, s := range a.Items {
		row := []string{cmp.Or(s.By, "-"), strconv.FormatUint(s.Count, 10)}
		if s.Other {
			row[0] = "(all others)"
		}
		if len(s.Buckets) > 0 {
			row = append(row, amount(s.Sum/float64(s.Count)))
			for _, share := range []float64{0.5, 0.99, 1} {
				row = append(row, "≤"+amount(bound(&s, share)))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// bound is the top of the bucket in which a share of the hits is reached.
func bound(s *probes.Series, share float64) (top float64) {
	var seen uint64
	for _, bucket := range s.Buckets {
		if top, seen = bucket.UpTo, seen+bucket.Count; float64(seen) >= share*float64(s.Count) {
			break
		}
	}
	return top
}

// duration keeps three digits.
func duration(d time.Duration) string {
	unit := time.Nanosecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
