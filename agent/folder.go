package agent

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent/internal/spool"
)

// A folder is an agent's data folder, locked.
type folder struct {
	lock *os.File
	key  string // by which the server knows this agent from another of the same name
}

func openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "agent.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	f := &folder{lock: lock}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("another agent is using %s", dir)
	} else if err == nil {
		f.key, err = loadKey(filepath.Join(dir, "agent.key"))
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func loadKey(path string) (string, error) {
	key, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		key = []byte(rand.Text())
		err = spool.WriteDurably(path, key)
	}
	return string(bytes.TrimSpace(key)), err
}

func (f *folder) close() { _ = f.lock.Close() }
