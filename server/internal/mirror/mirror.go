// Package mirror keeps the store's records in memory, decoded. A server reads
// only its mirror, and learns of its own writes as it does of another
// server's, so one server and many run the same code.
package mirror

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/borescope/borescope/store"
)

// Mirror is a set of tables.
type Mirror struct {
	Store  store.Store
	Log    *slog.Logger
	tables map[string]func(store.Record) error
}

// New returns a Mirror with no tables.
func New(s store.Store, log *slog.Logger) *Mirror {
	return &Mirror{Store: s, Log: log, tables: map[string]func(store.Record) error{}}
}

// Load fills the tables, which must all have been made, and keeps them current.
func (m *Mirror) Load(ctx context.Context) error {
	return m.Store.Watch(ctx, func(r store.Record) {
		if apply := m.tables[r.Table]; apply != nil {
			if err := apply(r); err != nil {
				m.Log.Error("a stored record cannot be read", "table", r.Table, "key", r.Key, "error", err)
			}
		}
	})
}

// Table is the records of one kind. The values that it hands out must not be changed.
type Table[T any] struct {
	name    string
	store   store.Store
	changed func(key string, old, now *T)

	mu   sync.RWMutex
	rows map[string]row[T]
}

type row[T any] struct {
	value    *T
	revision uint64
}

// NewTable adds a table. changed may be nil. It is called for one change at a
// time, with nil for a record that is absent, and must not wait for the store.
func NewTable[T any](m *Mirror, name string, changed func(key string, old, now *T)) *Table[T] {
	t := &Table[T]{name: name, store: m.Store, changed: changed, rows: map[string]row[T]{}}
	m.tables[name] = t.apply
	return t
}

func (t *Table[T]) apply(r store.Record) error {
	var now *T
	if r.Value != nil {
		now = new(T)
		if err := json.Unmarshal(r.Value, now); err != nil {
			return err
		}
	}
	t.mu.Lock()
	old := t.rows[r.Key].value
	if now == nil {
		delete(t.rows, r.Key)
	} else {
		t.rows[r.Key] = row[T]{now, r.Revision}
	}
	t.mu.Unlock()
	if t.changed != nil && (old != nil || now != nil) {
		t.changed(r.Key, old, now)
	}
	return nil
}

func (t *Table[T]) row(key string) row[T] {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.rows[key]
}

// Get returns a record, or nil.
func (t *Table[T]) Get(key string) *T { return t.row(key).value }

// Len counts the records.
func (t *Table[T]) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.rows)
}

// All returns the records by key.
func (t *Table[T]) All() map[string]*T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	all := make(map[string]*T, len(t.rows))
	for key, r := range t.rows {
		all[key] = r.value
	}
	return all
}

// maxAttempts ends an Update that always loses, as on a record that cannot be read.
const maxAttempts = 100

// Update replaces a record with what edit returns: nil deletes it, and its
// argument leaves it alone. edit runs again if the record changed meanwhile.
func (t *Table[T]) Update(ctx context.Context, key string, edit func(old *T) (*T, error)) error {
	for range maxAttempts {
		old := t.row(key)
		now, err := edit(old.value)
		if err != nil || now == old.value {
			return err
		}
		r := store.Record{Table: t.name, Key: key, Revision: old.revision}
		if now != nil {
			if r.Value, err = json.Marshal(now); err != nil {
				return err
			}
		}
		if err := t.store.Put(ctx, r); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return store.ErrConflict
}

// Set writes a record, or with nil deletes it, whatever was there.
func (t *Table[T]) Set(ctx context.Context, key string, value *T) error {
	return t.Update(ctx, key, func(*T) (*T, error) { return value, nil })
}

// Sweep deletes the records that stale picks.
func (t *Table[T]) Sweep(ctx context.Context, stale func(key string, value *T) bool) error {
	for key, value := range t.All() {
		if !stale(key, value) {
			continue
		}
		err := t.Update(ctx, key, func(old *T) (*T, error) {
			if old != nil && stale(key, old) {
				return nil, nil
			}
			return old, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Key makes a record's key from any text.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// NewID returns a random key that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
