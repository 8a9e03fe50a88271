// Package store keeps what must outlast a server: records, snapshots, blobs
// and the audit log. Open keeps them in one bbolt file; OpenNATS keeps them in
// JetStream, where any number of servers can share them.
package store

import (
	"context"
	"errors"
	"io"
	"time"
)

// format is the version of what is stored. A store with a higher one is refused.
const format = 1

// Errors that callers tell apart, with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrConflict    = errors.New("the record was changed meanwhile")
	ErrCursor      = errors.New("the cursor is not one that this list gave out")
	ErrFull        = errors.New("the store has no space left")
	ErrUnavailable = errors.New("the store cannot be reached")
)

// Store is safe for concurrent use. A write that returns nil is durable. Only
// this package implements it, and it may gain methods.
type Store interface {
	// Watch hands fn every record and returns; from then until Close it hands
	// fn every change. Call it once, before any write. fn must not wait for the store.
	Watch(ctx context.Context, fn func(Record)) error
	// Sync returns once fn has seen all that any server wrote before the call.
	Sync(ctx context.Context) error
	// Put writes r, or deletes it if r.Value is nil, provided that r.Revision
	// is still the stored one, or 0 where there is none. On nil and on
	// ErrConflict, fn has seen the record as it now is.
	Put(ctx context.Context, r Record) error

	// Append stores one source's batches, in order, but for those that it has already.
	Append(ctx context.Context, batches []Batch) error
	// Snapshots returns a page of a probe's snapshots, newest first.
	Snapshots(ctx context.Context, probe, cursor string, limit int) (Page, error)
	// CursorAt returns the cursor of a page that starts with this snapshot, or false if that is no ID.
	CursorAt(id string) (string, bool)
	// Snapshot returns the snapshot with this ID, which starts with its probe's and a hyphen.
	Snapshot(ctx context.Context, id string) ([]byte, error)
	// Scan hands fn a probe's snapshots whose hits were from one time to
	// another, in no order. fn must not keep the bytes.
	Scan(ctx context.Context, probe string, from, to time.Time, fn func(snapshot []byte)) error
	// Follow hands fn each snapshot that is stored from now until ctx ends, of
	// one probe or, with "", of all. fn must not block. If the store cannot go on
	// with that, it tells fail.
	Follow(ctx context.Context, probe string, fn func(probe string, snapshot []byte), fail func(error)) error
	// Drop removes a probe's snapshots and its Count.
	Drop(ctx context.Context, probe string) error
	// Trim removes snapshots from before a time, and then the oldest of the
	// probes that hold the most, until the rest fit in size bytes.
	Trim(ctx context.Context, before time.Time, size int64) error

	// PutBlob stores bytes under a name that is never used again.
	PutBlob(ctx context.Context, name string, from io.Reader) error
	ReadBlob(ctx context.Context, name string, to io.Writer) error
	DeleteBlob(ctx context.Context, name string) error
	Blobs(ctx context.Context) ([]string, error)

	// Log adds to the audit log, and Events returns a page of it, newest first.
	// With pick, a page may be short or empty and still have a next.
	Log(ctx context.Context, event []byte) error
	Events(ctx context.Context, cursor string, limit int, pick Pick) (Page, error)

	// Backup writes a file that Open can open, or returns errors.ErrUnsupported.
	Backup(ctx context.Context, to io.Writer) error
	// Peers is nil unless servers share the store.
	Peers() Peers
	Close() error

	sealed()
}

// Peers reaches the other servers that share a store.
type Peers interface {
	// Self is this server's key in the table Servers.
	Self() string
	Ask(ctx context.Context, server string, question []byte) ([]byte, error)
	// Answer sets what answers Ask. Calls to fn are concurrent.
	Answer(fn func(question []byte) []byte) error
}

// Record is a small JSON value. Table and Key hold only letters, digits, '-' and '_'.
type Record struct {
	Table, Key string
	Value      []byte // nil once deleted
	Revision   uint64
}

// Tables that the store writes itself.
const (
	Counts  = "counts"  // a Count, by probe
	Servers = "servers" // a record for each live server that shares the store
)

const (
	maxEvents = 1_000_000

	// markLife is how long a silent source's place is kept. A batch that is
	// repeated after that long would be stored again.
	markLife = 90 * 24 * time.Hour
)
