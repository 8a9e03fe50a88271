package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/borescope/borescope/probes"
)

// Bounds on delivery. An agent closes a batch once it holds BatchSize bytes or
// BatchItems snapshots, and waits when Window batches are unacknowledged.
const (
	BatchSize   = 512 << 10
	BatchItems  = 1000
	Window      = 16
	MaxSnapshot = 8 << 20
)

// Batch is a numbered run of snapshots. An agent sends its batches in order,
// from the oldest unacknowledged one after each reconnect, and never changes
// one that it has sent. The server ignores those that it has stored.
//
// The server counts a snapshot that it receives as stored or, past the
// probe's limit, as dropped. The agent counts as dropped only those that it
// never sent.
type Batch struct {
	// Spool is random, and is made anew whenever numbering starts again.
	Spool string `json:"spool"`
	Seq   uint64 `json:"seq"` // from 1, rising; it may skip
	Data  []byte `json:"-"`   // made by AppendSnapshot
}

// Ack says that every batch up to Seq is committed.
type Ack struct {
	Seq uint64 `json:"seq"`
}

// Item is one snapshot of a batch.
type Item struct {
	Probe string
	Time  time.Time

	// JSON lacks id, probe and host, which are the server's to say.
	JSON []byte
}

// Revision returns the snapshot's, or 0. It is the first member, so the rest need not be parsed.
func (i Item) Revision() int {
	rest, _ := bytes.CutPrefix(i.JSON, []byte(`{"revision":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	revision, _ := strconv.Atoi(string(digits))
	return revision
}

// An item is the time (8 bytes), the lengths of the probe's ID (1) and of the
// JSON (4), and then those two.
const itemHeader = 13

// AppendSnapshot adds a snapshot to a batch's data. Its ID and Host are ignored.
func AppendSnapshot(data []byte, s *probes.Snapshot) ([]byte, error) {
	text, err := json.Marshal(struct {
		*probes.Snapshot
		ID    string `json:"id,omitempty"`
		Probe string `json:"probe,omitempty"`
		Host  string `json:"host,omitempty"`
	}{Snapshot: s})
	if err != nil {
		return data, err
	}
	if len(text) > MaxSnapshot || len(s.Probe) > 255 {
		return data, errors.New("the snapshot is too large to send")
	}
	data = binary.BigEndian.AppendUint64(data, uint64(s.Time.UnixNano()))
	data = append(data, byte(len(s.Probe)))
	data = binary.BigEndian.AppendUint32(data, uint32(len(text)))
	return append(append(data, s.Probe...), text...), nil
}

// Items splits a batch's data. The items point into it.
func Items(data []byte) ([]Item, error) {
	var items []Item
	var probe string
	for len(data) > 0 {
		if len(data) < itemHeader {
			return nil, errShortBatch
		}
		at := time.Unix(0, int64(binary.BigEndian.Uint64(data)))
		id, size := int(data[8]), int(binary.BigEndian.Uint32(data[9:]))
		data = data[itemHeader:]
		if id+size > len(data) {
			return nil, errShortBatch
		}
		if probe != string(data[:id]) {
			probe = string(data[:id])
		}
		items = append(items, Item{Probe: probe, Time: at, JSON: data[id : id+size : id+size]})
		data = data[id+size:]
	}
	return items, nil
}

var errShortBatch = errors.New("a batch ends inside a snapshot")
