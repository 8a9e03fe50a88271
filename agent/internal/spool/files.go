package spool

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/borescope/borescope/agent/internal/fair"
	"github.com/borescope/borescope/internal/wire"
)

// A batch's file is named by its number and its lane, and holds its data and their CRC-32.
// Files are not synced: they outlive the agent, but may not outlive the host.
const (
	suffix     = ".batch"
	bulkSuffix = ".bulk"
	stateFile  = "state.json"
	format     = 1
)

// state is synced. Each run of the agent numbers its batches from a range of
// its own, so that no number is used twice even if a power cut took the files.
type state struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Runs   uint64 `json:"runs"`
}

const runBits = 36

// Open takes up what an earlier run left in dir. Probes share limit bytes.
func Open(dir string, limit int64) (*Spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Spool{
		dir: dir, ready: make(chan struct{}, 1), prompt: lane{suffix: suffix}, bulk: lane{suffix: bulkSuffix},
		room: fair.NewPool(limit, greed), memory: fair.NewPool(maxInMemory, greed), inBulk: map[string]int{},
	}
	var last uint64
	for _, entry := range entries {
		for _, l := range []*lane{&s.prompt, &s.bulk} {
			number, ours := strings.CutSuffix(entry.Name(), l.suffix)
			if seq, err := strconv.ParseUint(number, 16, 64); ours && err == nil {
				s.adopt(&batch{lane: l, seq: seq, holds: map[string]int64{}})
				last = seq
			}
		}
	}
	st, err := nextRun(filepath.Join(dir, stateFile), last>>runBits)
	s.prompt.id, s.bulk.id, s.next = st.ID, st.ID+"bulk", st.Runs<<runBits+1
	return s, err
}

// adopt counts an earlier run's batch against its probes. One that is damaged is reported when its turn comes.
func (s *Spool) adopt(b *batch) {
	data, _ := s.read(b)
	items, _ := wire.Items(data)
	for _, item := range items {
		s.hold(b.lane, b.holds, item.Probe, len(item.Probe)+len(item.JSON))
	}
	s.pad(b, len(data))
	b.lane.batches = append(b.lane.batches, b)
}

func nextRun(path string, lastRun uint64) (state, error) {
	st := state{Format: format, ID: rand.Text()}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &st)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return st, fmt.Errorf("%s: %w", path, err)
	}
	if st.Format > format {
		return st, fmt.Errorf("%s was written by a newer borescope", path)
	}
	st.Runs = max(st.Runs, lastRun) + 1
	if text, err = json.Marshal(st); err != nil {
		return st, err
	}
	return st, WriteDurably(path, text)
}

// WriteDurably replaces a small private file, whole or not at all.
func WriteDurably(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s *Spool) path(b *batch) string {
	return filepath.Join(s.dir, fmt.Sprintf("%016x%s", b.seq, b.lane.suffix))
}

func (s *Spool) write(b *batch, data []byte) error {
	err := os.WriteFile(s.path(b), binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0o600)
	if err != nil {
		s.delete(b)
		// The name changes with each batch, and the problem does not.
		return fmt.Errorf("%s: %w", s.dir, errors.Unwrap(err))
	}
	return nil
}

func (s *Spool) read(b *batch) ([]byte, error) {
	if b.data != nil {
		return b.data, nil
	}
	data, err := os.ReadFile(s.path(b))
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%s is damaged", s.path(b))
	}
	return data[:end], nil
}

// A file that stays is sent again by the next run, and ignored by the server.
func (s *Spool) delete(b *batch) { _ = os.Remove(s.path(b)) }
