package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// While a transaction reads, bbolt reuses no page that is freed, so every write
// grows the file, which never shrinks. A backup is therefore copied beside the
// store at the disk's pace, and only then sent at the reader's.

// copying is a backup that is being copied.
type copying struct {
	ceiling int64 // the store's size, past which snapshots wait for done
	done    chan struct{}
}

func (s *boltStore) Backup(ctx context.Context, to io.Writer) error {
	file, err := os.CreateTemp(filepath.Dir(s.db.Path()), ".backup-")
	if err != nil {
		return diskError(err)
	}
	// With its name gone, not even a crash leaves the copy behind. Windows removes only a closed file.
	if os.Remove(file.Name()) != nil {
		defer func() { _ = os.Remove(file.Name()) }()
	}
	defer func() { _ = file.Close() }()
	if err := s.copyTo(ctx, file); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = io.Copy(to, file)
	return err
}

func (s *boltStore) copyTo(ctx context.Context, file io.Writer) error {
	c := &copying{done: make(chan struct{})}
	for {
		size := s.size.Load()
		c.ceiling = size + max(size/8, minGrowth)
		if s.copying.CompareAndSwap(nil, c) {
			break
		}
		if err := s.copying.Load().wait(ctx); err != nil {
			return err
		}
	}
	defer close(c.done)
	defer s.copying.Store(nil)
	return s.db.View(func(tx *bbolt.Tx) error {
		_, err := tx.WriteTo(file)
		if err != nil && errors.Is(diskError(err), ErrFull) {
			return fmt.Errorf("%w for a backup, which needs %d bytes free in the data folder", ErrFull, tx.Size())
		}
		return err
	})
}

func (c *copying) wait(ctx context.Context) error {
	if c == nil {
		return nil
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitCopy holds up snapshots once a slow disk has let the store grow by an eighth during a copy.
func (s *boltStore) awaitCopy(ctx context.Context) error {
	if c := s.copying.Load(); c != nil && s.size.Load() > c.ceiling {
		return c.wait(ctx)
	}
	return nil
}
