// Package near finds the names that a mistyped one may have meant.
package near

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Names returns up to n of the names that are a few slips from typed, nearest first.
func Names(typed string, names iter.Seq[string], n int) []string {
	typed = strings.ToLower(typed)
	most := len(typed)/3 + 1
	slips := map[string]int{}
	var found []string
	for name := range names {
		if _, seen := slips[name]; seen {
			continue
		}
		if d := Distance(typed, strings.ToLower(name), most); d <= most {
			slips[name], found = d, append(found, name)
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(slips[a], slips[b]) })
	return found[:min(n, len(found))]
}

// Distance counts the bytes to insert, delete, change or swap to make a into b.
// It gives up past limit, and returns limit+1. For names of usual length it
// allocates nothing, since it is run on every function of a build.
func Distance(a, b string, limit int) int {
	if len(a)-len(b) > limit || len(b)-len(a) > limit {
		return limit + 1
	}
	// Each row has the distances from one prefix of a to every prefix of b.
	width := len(b) + 1
	rows := append(make([]int, 0, 3*64), make([]int, 3*width)...)
	older, old, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		if slices.Min(row) > limit { // no later row has less
			return limit + 1
		}
	}
	return min(row[len(b)], limit+1)
}
