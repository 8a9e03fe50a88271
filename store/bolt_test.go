package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/bbolt"
)

func TestAFileThatIsNotForThisVersionIsRefusedUntouched(t *testing.T) {
	for want, bucket := range map[string]string{"a newer borescope wrote it": "meta", "not a borescope store": "other"} {
		path := filepath.Join(t.TempDir(), "db")
		db, err := bbolt.Open(path, 0o600, nil)
		must(t, err)
		must(t, db.Update(func(tx *bbolt.Tx) error {
			b, err := tx.CreateBucket([]byte(bucket))
			must(t, err)
			return b.Put([]byte("format"), []byte("999"))
		}))
		must(t, db.Close())
		before, _ := os.ReadFile(path)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("the file was changed: %s", want)
		}
	}
}

// stalled takes a backup's first bytes, and then waits.
type stalled struct {
	bytes.Buffer
	meanwhile func()
}

func (s *stalled) Write(p []byte) (int, error) {
	if s.Len() == 0 {
		s.meanwhile()
	}
	return s.Buffer.Write(p)
}

func TestABackupIsOneMomentAndHoldsUpNoWrite(t *testing.T) {
	dir := t.TempDir()
	s, q := openFile(t, filepath.Join(dir, "db")), quota("p", 1e6)
	s.add(batch("a", 1, q, 0, 10))
	backup := &stalled{meanwhile: func() { s.add(padded(batch("a", 2, q, 10, 1000), strings.Repeat("x", 10_000))) }}
	must(t, s.Backup(t.Context(), backup))
	must(t, os.WriteFile(filepath.Join(dir, "restored"), backup.Bytes(), 0o600))
	wantDescending(t, openFile(t, filepath.Join(dir, "restored")).all("p", 100), 9, 0)
}

func TestABackupThatWasCutShortIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "restored")
	s := openFile(t, filepath.Join(t.TempDir(), "db"))
	s.add(padded(batch("a", 1, quota("p", 100), 0, 100), strings.Repeat("x", 10_000)))
	var backup bytes.Buffer
	must(t, s.Backup(t.Context(), &backup))
	for size, want := range map[int]string{100: "not a borescope store", 20_000: "too small", 40_000: "cut short", backup.Len() - 1: "cut short"} {
		must(t, os.WriteFile(path, backup.Bytes()[:size], 0o600))
		_, opened := Open(path)
		for _, err := range []error{opened, Copy(t.Context(), path, NATS{URL: "nats://127.0.0.1:0/@"})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with %d bytes: got %v, want %q", size, err, want)
			}
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, backup.Bytes()[:size]) {
			t.Errorf("the file of %d bytes was changed", size)
		}
	}
}

func TestAFullDiskIsAClearErrorAndDamagesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skipf("mounting a small disk needs root: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, 0)) })
	s, q := openFile(t, filepath.Join(dir, "db")), quota("p", 1e6)
	next := func(n int) Batch { return padded(batch("a", uint64(n+1), q, n*100, 100), strings.Repeat("x", 1000)) }
	var err error
	stored := -1
	for ; err == nil; err = s.Append(t.Context(), []Batch{next(stored)}) {
		stored++
	}
	if !errors.Is(err, ErrFull) {
		t.Fatalf("a full disk gave %v", err)
	}
	wantDescending(t, s.all("p", 1000), stored*100-1, 0)

	must(t, s.Trim(t.Context(), time.Time{}, 500_000))
	eventually(t, "trimming has made room", func() bool { return s.Append(t.Context(), []Batch{next(stored)}) == nil })
	left := s.all("p", 1000)
	wantDescending(t, left, stored*100+99, stored*100+100-max(len(left), 500))
	must(t, s.Store.(*boltStore).db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

func TestTrimKeepsTheFileFromGrowing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s, q := openFile(t, path), quota("p", 1e6)
	for i := range 40 { // 40 MB in all
		s.add(padded(batch("a", uint64(i+1), q, i*1000, 1000), strings.Repeat("x", 1000)))
		must(t, s.Trim(t.Context(), time.Time{}, 2<<20))
	}
	if info, _ := os.Stat(path); info.Size() > 10<<20 {
		t.Errorf("the file has grown to %d bytes", info.Size())
	}
}
