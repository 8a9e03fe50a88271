package store

import "slices"

// fairShare returns the most that any one probe may keep, if the largest are to
// give up excess bytes among them. Of probes that hold 10, 60 and 100, an excess
// of 70 leaves 10, 45 and 45: the share is 45.
func fairShare(held []int64, excess int64) int64 {
	room := -excess
	for _, bytes := range held {
		room += bytes
	}
	for i, bytes := range slices.Sorted(slices.Values(held)) {
		if share := room / int64(len(held)-i); bytes > share {
			return max(0, share)
		}
		room -= bytes
	}
	return unlimited
}

const unlimited = 1<<63 - 1
