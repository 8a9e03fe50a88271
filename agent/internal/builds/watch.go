package builds

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A watcher tells when executables are closed or written. Uprobes belong to an
// inode, an offset and a pid: were a process to exec, have its old file
// overwritten and exec that again, our traps would land inside other
// instructions. So they must go at once, which is sooner than the next scan.
type watcher struct {
	fd     int
	events *os.File
	done   sync.WaitGroup

	mu      sync.Mutex
	watches map[int]map[*func(written bool)]struct{} // one inode has one descriptor, whoever asks
}

func newWatcher() (*watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("watching executables (see fs.inotify.max_user_instances): %w", err)
	}
	w := &watcher{fd: fd, events: os.NewFile(uintptr(fd), "inotify"), watches: map[int]map[*func(written bool)]struct{}{}}
	w.done.Go(w.read)
	return w, nil
}

func (w *watcher) close() {
	_ = w.events.Close()
	w.done.Wait()
}

func (w *watcher) watch(f *os.File, tell func(written bool)) (stop func(), err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wd, err := unix.InotifyAddWatch(w.fd, fmt.Sprintf("/proc/self/fd/%d", f.Fd()), unix.IN_MODIFY|unix.IN_CLOSE_NOWRITE)
	if err != nil {
		return nil, fmt.Errorf("watching the executable (see fs.inotify.max_user_watches): %w", err)
	}
	if w.watches[wd] == nil {
		w.watches[wd] = map[*func(written bool)]struct{}{}
	}
	w.watches[wd][&tell] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.watches[wd], &tell); len(w.watches[wd]) == 0 {
			delete(w.watches, wd)
			_, _ = unix.InotifyRmWatch(w.fd, uint32(wd))
		}
	}, nil
}

func (w *watcher) read() {
	buf := make([]byte, 4096)
	for {
		n, err := w.events.Read(buf)
		if err != nil {
			return
		}
		began := time.Now()
		// The events of a file, unlike a folder's, have no name after them.
		for event := range slices.Chunk(buf[:n], unix.SizeofInotifyEvent) {
			wd, mask := int32(binary.NativeEndian.Uint32(event)), binary.NativeEndian.Uint32(event[4:])
			w.mu.Lock()
			callbacks := slices.Collect(maps.Keys(w.watches[int(wd)]))
			if mask&unix.IN_Q_OVERFLOW != 0 { // any file may have been closed unseen
				for _, others := range w.watches {
					callbacks = slices.AppendSeq(callbacks, maps.Keys(others))
				}
			}
			w.mu.Unlock()
			for _, tell := range callbacks {
				(*tell)(mask&unix.IN_MODIFY != 0)
			}
		}
		// The kernel merges repeats meanwhile, so a storm of execs takes a bounded share of a core.
		time.Sleep(min(10*time.Since(began), 20*time.Millisecond))
	}
}
