package store

import (
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Batch is a numbered run of snapshots from one source.
type Batch struct {
	Source    string // letters and digits
	Seq       uint64
	Host      string
	Snapshots []Incoming

	// Stored, if set, is handed each snapshot once it is committed, and never a
	// repeat: of all the servers, only one hears of it this way. It must not block.
	Stored func(snapshot []byte)
}

// Incoming is a snapshot that has no ID yet.
type Incoming struct {
	Quota *Quota // if nil, the snapshot is passed over
	Time  time.Time

	// Revision, unless it is 0, has the snapshot counted in Count.Latest too.
	Revision int

	// JSON is an object with at least one member, and ends with its brace. The
	// store adds id, probe and host. If it is nil the snapshot counts as dropped.
	JSON []byte
}

// Quota is what one probe may store, over all sources and servers.
type Quota struct {
	Probe     string // letters and digits
	Snapshots int
	Rate      float64 // a second, or 0 for any
	Burst     int
}

// Count says what became of a probe's snapshots. No figure ever falls.
type Count struct {
	Stored      uint64 `json:"stored"`
	Dropped     uint64 `json:"dropped,omitempty"`
	RateLimited uint64 `json:"rate_limited,omitempty"`
	Removed     uint64 `json:"removed"` // of those stored, by Trim

	Latest RevisionCount `json:"latest,omitzero"`
}

// RevisionCount is the part of a Count that is of the highest revision so far.
type RevisionCount struct {
	Revision    int    `json:"revision"`
	Stored      uint64 `json:"stored"`
	Dropped     uint64 `json:"dropped,omitempty"`
	RateLimited uint64 `json:"rate_limited,omitempty"`
}

// ledger is a Count as it is stored.
type ledger struct {
	Count
	Bytes int64 `json:"bytes,omitempty"` // held now
	Due   int64 `json:"due,omitempty"`   // when the rate next has room, in Unix nanoseconds

	// JetStream only: see nats_trim.go.
	Measured uint64    `json:"measured,omitempty"` // the newest snapshots, which carry their offsets
	Written  int64     `json:"written,omitempty"`  // the bytes of those, held or not
	Typical  int64     `json:"typical,omitempty"`  // the size of each of the others, from a sample
	Oldest   time.Time `json:"oldest,omitzero"`    // when the first that is held arrived, if that is known yet
}

// admit counts a snapshot, and reports whether to store it.
func (l *ledger) admit(s *Incoming, now time.Time) bool {
	if s.Revision > l.Latest.Revision {
		l.Latest = RevisionCount{Revision: s.Revision}
	}
	before := l.Count
	stored := l.withinQuota(s, now)
	if s.Revision != 0 && s.Revision == l.Latest.Revision {
		l.Latest.Stored += l.Stored - before.Stored
		l.Latest.Dropped += l.Dropped - before.Dropped
		l.Latest.RateLimited += l.RateLimited - before.RateLimited
	}
	return stored
}

func (l *ledger) withinQuota(s *Incoming, now time.Time) bool {
	q := s.Quota
	if s.JSON == nil || l.Stored >= uint64(q.Snapshots) {
		l.Dropped++
		return false
	}
	if q.Rate > 0 {
		// Each snapshot books its turn from the time of its hit, so a backlog
		// that kept to the rate is let in whole, however late it comes.
		turn := float64(time.Second) / q.Rate
		if float64(l.Due-now.UnixNano()) > turn*float64(q.Burst-1)+float64(time.Second) {
			l.RateLimited++
			return false
		}
		l.Due = max(l.Due, s.Time.UnixNano()) + int64(turn)
	}
	l.Stored++
	return true
}

func (l *ledger) encode() []byte {
	text, _ := json.Marshal(l) // numbers cannot fail
	return text
}

// mark is how far a source has been stored: all batches before Seq, and so
// many snapshots of that one.
type mark struct {
	Seq  uint64    `json:"seq"`
	Done int       `json:"done"`
	Time time.Time `json:"time"`
}

// start returns the first snapshot of b that is not stored.
func (m *mark) start(b *Batch) int {
	switch {
	case b.Seq < m.Seq:
		return len(b.Snapshots)
	case b.Seq == m.Seq:
		return min(m.Done, len(b.Snapshots))
	}
	return 0
}

func (m *mark) encode() []byte {
	text, _ := json.Marshal(m) // numbers and the present time cannot fail
	return text
}

// position finds a snapshot among its probe's. bbolt orders them by time and
// JetStream by number, and an ID holds both so that it survives a copy.
type position struct {
	number uint64 // from 1
	time   uint64 // in Unix nanoseconds
}

func (p position) appendTo(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, p.number, 10), '-'), p.time, 36)
}

func (p position) String() string { return string(p.appendTo(nil)) }

func (p position) appendKey(b []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, p.time), p.number)
}

func positionOfKey(key []byte) position {
	return position{time: binary.BigEndian.Uint64(key), number: binary.BigEndian.Uint64(key[8:])}
}

func parsePosition(text string) (position, bool) {
	number, at, _ := strings.Cut(text, "-")
	n, err1 := strconv.ParseUint(number, 10, 64)
	t, err2 := strconv.ParseUint(at, 36, 64)
	return position{n, t}, err1 == nil && err2 == nil
}

func parseID(id string) (probe string, p position, ok bool) {
	probe, rest, _ := strings.Cut(id, "-")
	p, ok = parsePosition(rest)
	return probe, p, ok
}

// Number returns a snapshot's place in the order that its probe's were stored: from 1 to Count.Stored.
func Number(id string) uint64 {
	_, p, _ := parseID(id)
	return p.number
}

// appendDocument completes a snapshot. The server's members come last, where
// they override any of the same name that a source slipped in.
func appendDocument(b []byte, s *Incoming, p position, quotedHost []byte) []byte {
	b = append(b, s.JSON[:len(s.JSON)-1]...)
	b = p.appendTo(append(append(append(b, `,"id":"`...), s.Quota.Probe...), '-'))
	b = append(append(b, `","probe":"`...), s.Quota.Probe...)
	return append(append(append(b, `","host":`...), quotedHost...), '}')
}

func quote(s string) []byte {
	text, _ := json.Marshal(s) // a string cannot fail
	return text
}
