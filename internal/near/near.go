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
		if _, seen := slips[name]; seen || len(name) > len(typed)+most || len(name) < len(typed)-most {
			continue
		}
		if d := distance(typed, strings.ToLower(name)); d <= most {
			slips[name], found = d, append(found, name)
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(slips[a], slips[b]) })
	return found[:min(n, len(found))]
}

// distance counts the bytes to insert, delete, change or swap to make a into b.
func distance(a, b string) int {
	rows := make([]int, 3*(len(b)+1))
	older, old, row := rows[:len(b)+1], rows[len(b)+1:2*(len(b)+1)], rows[2*(len(b)+1):]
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
	}
	return row[len(b)]
}
