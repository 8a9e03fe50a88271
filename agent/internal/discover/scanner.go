// Package discover finds the processes that selectors name, as they start,
// exec and exit. It polls /proc, which needs no further privilege and works in
// any namespace, and it does little when little has changed.
package discover

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"strconv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A new process is looked at in each of its first scans, since wrappers exec
// what they wrap. After that it has its turn once in a rotation.
const (
	youngScans    = 8
	rotationScans = 10
	watchedScans  = 6 * rotationScans
)

// Scanner remembers what it has seen. It is not safe for concurrent use.
type Scanner struct {
	selection Selection
	proc      procfs.FS
	pinned    map[int]uint64 // the start time of each pid that a selector names
	selected  map[int]*Process
	others    map[int]int // the scan in which each was first seen
	scans     int
	lastPIDs  [2]int
	hidden    map[int]string // the names of those among the others that are selected, and cannot be read

	podsVersion uint64
	strays      map[int]stray
}

// NewScanner fails if a selector names a pid that does not exist.
func NewScanner(selection Selection) (*Scanner, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	// Pids read from /proc are handed to the kernel, which takes them in our own namespace.
	if self, err := proc.Self(); err != nil || self.PID != os.Getpid() {
		return nil, errors.New(
			"/proc is not that of this process's PID namespace; share the host's PID namespace, or mount a /proc of this one")
	}
	s := &Scanner{
		selection: selection, proc: proc,
		pinned: map[int]uint64{}, selected: map[int]*Process{}, others: map[int]int{}, hidden: map[int]string{},
		strays: map[int]stray{},
	}
	for _, pid := range selection.pids {
		p, err := proc.Proc(pid)
		if err != nil {
			return nil, fmt.Errorf("there is no process with pid %d", pid)
		}
		if status, err := p.NewStatus(); err == nil && status.TGID != pid {
			return nil, fmt.Errorf("%d is a thread: its process has pid %d", pid, status.TGID)
		}
		stat, err := p.Stat()
		if err != nil {
			return nil, err
		}
		s.pinned[pid], s.others[pid] = stat.Starttime, 0
	}
	return s, nil
}

// Scan returns the processes that have begun, ended and been renamed since the last one.
// They may not be Go programs. The caller closes each once it has ended.
func (s *Scanner) Scan() (begun, ended, renamed []*Process) {
	s.scans++
	for pid, p := range s.selected {
		due := s.due(pid, p.found) && (!p.watched.Load() || (pid+s.scans)%watchedScans == 0)
		if p.forgotten.Load() || due && !p.Alive() {
			ended = append(ended, p)
			delete(s.selected, pid)
			s.others[pid] = s.scans
		}
	}
	s.list()
	maps.DeleteFunc(s.hidden, func(pid int, _ string) bool { _, listed := s.others[pid]; return !listed })
	podsChanged := s.podsChanged()
	renamed = s.rename(podsChanged)
	mayBeSelectedNow := podsChanged && s.selection.NeedsPods()
	for pid, first := range s.others {
		if !mayBeSelectedNow && !s.due(pid, first) {
			continue
		}
		if p := s.examine(pid); p != nil {
			begun = append(begun, p)
			delete(s.others, pid)
			s.selected[pid], p.found = p, s.scans
		}
	}
	return begun, ended, renamed
}

func (s *Scanner) due(pid, firstSeen int) bool {
	return s.scans-firstSeen < youngScans || (pid+s.scans)%rotationScans == 0
}

// list adds new pids to the unselected ones. Once in a rotation it lists them all afresh.
func (s *Scanner) list() {
	if s.selection.byPIDAlone() {
		return
	}
	// The last field of loadavg is the latest pid handed out.
	load, _ := os.ReadFile("/proc/loadavg")
	last, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	// A pid is handed out a moment before it is listed, so each range is read twice.
	from := s.lastPIDs[0]
	if last < from || s.scans%rotationScans == 0 {
		from = 0
	}
	if from != 0 && last == from {
		return
	}
	names, err := procEntries(from)
	if err != nil {
		return
	}
	known := s.others
	if from == 0 {
		s.others = make(map[int]int, len(known))
	}
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && s.selected[pid] == nil {
			first, ok := known[pid]
			if !ok {
				first = s.scans
			}
			s.others[pid] = first
		}
	}
	s.lastPIDs = [2]int{s.lastPIDs[1], last}
}

// procEntries lists /proc from a little before a pid: an entry's position
// there is its pid plus 258.
func procEntries(from int) ([]string, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if from > 0 {
		if _, err := unix.Seek(int(dir.Fd()), int64(from), io.SeekStart); err != nil {
			return nil, err
		}
	}
	return dir.Readdirnames(-1)
}

// examine opens a process if it is selected.
func (s *Scanner) examine(pid int) *Process {
	if pid == os.Getpid() {
		return nil
	}
	delete(s.hidden, pid)
	_, named := s.pinned[pid]
	path, err := exePath(pid)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a kernel thread, or gone
	}
	pathHidden := errors.Is(err, fs.ErrPermission)
	matched := s.selection.all || matchesAny(s.selection.exes, path)
	if !matched && !named && !pathHidden && len(s.selection.cgroups) == 0 && !s.selection.NeedsPods() {
		return nil
	}
	proc, err := s.proc.Proc(pid)
	if err != nil {
		return nil
	}
	if !matched && !s.matchesOtherwise(proc) {
		if pathHidden && s.selection.seemsSelected(proc) {
			s.hide(proc)
		}
		return nil
	}
	p, err := open(proc, s.selection.pods)
	if errors.Is(err, fs.ErrPermission) {
		s.hide(proc)
	}
	if p != nil && matched && p.Path != path {
		p.Close() // it has run something else since it matched
		return nil
	}
	return p
}

func (s *Scanner) matchesOtherwise(proc procfs.Proc) bool {
	if start, named := s.pinned[proc.PID]; named {
		if stat, err := proc.Stat(); err == nil && stat.Starttime == start {
			return true
		}
	}
	inCgroup := len(s.selection.cgroups) > 0 && matchesAny(s.selection.cgroups, cgroupsOf(proc)...)
	return inCgroup || s.inSelectedNamespace(proc)
}
