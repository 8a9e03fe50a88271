package store

import "strconv"

// A cursor of bbolt's is the position that a page starts before.
func (*boltStore) CursorAt(id string) (string, bool) {
	_, p, ok := parseID(id)
	p.number++
	return p.String(), ok
}

func (*natsStore) CursorAt(id string) (string, bool) {
	_, p, ok := parseID(id)
	return strconv.FormatUint(p.number, 10), ok
}
