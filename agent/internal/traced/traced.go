// Package traced tells whether another tool is at work in a process. The
// kernel lets a second uprobe share an address without a word, so the only
// sign of one is that the process's text differs from its file.
package traced

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/agent/internal/discover"
)

// Span is a run of bytes in the executable.
type Span struct {
	Offset uint64
	Size   int
}

// The kernel replaces a whole instruction when it turns a trap into a call.
const maxInstruction = 15

// Claims is a register of our own traps in one pid. It is safe for concurrent use.
type Claims struct {
	mu   sync.Mutex
	ours map[Span]int
}

// Claim marks instructions as ours. Call release once their traps are gone.
func (c *Claims) Claim(sites []Span) (release func()) {
	count := func(n int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ours == nil {
			c.ours = map[Span]int{}
		}
		for _, site := range sites {
			if c.ours[site] += n; c.ours[site] == 0 {
				delete(c.ours, site)
			}
		}
	}
	count(1)
	return func() { count(-1) }
}

// Text is one process's code. It is safe for concurrent use.
type Text struct {
	*Claims
	process  *discover.Process
	mappings []*procfs.ProcMap // guarded by the claims
}

// Of returns a process's text.
func Of(p *discover.Process, claims *Claims) *Text { return &Text{Claims: claims, process: p} }

// Debugger returns the pid of the process that holds this one by ptrace, or 0.
// A uprobe would take a debugger's breakpoint from it, and erase it on removal.
func (t *Text) Debugger() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", t.process.PID))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nTracerPid:\t")
	pid, _, _ := strings.Cut(rest, "\n")
	return strconv.Atoi(pid)
}

// Patched reports whether a function holds a change that is not ours.
func (t *Text) Patched(function Span) (bool, error) {
	// Held throughout, so that a trap seen here is not released before it is looked up.
	t.mu.Lock()
	defer t.mu.Unlock()
	address, err := t.address(function.Offset)
	if err != nil {
		return false, err
	}
	live, file := make([]byte, function.Size), make([]byte, function.Size)
	if _, err := t.process.Memory.ReadAt(live, address); err != nil {
		return false, fmt.Errorf("reading the text of process %d: %w", t.process.PID, err)
	}
	if _, err := t.process.Exe.ReadAt(file, int64(function.Offset)); err != nil {
		return false, err
	}
	if bytes.Equal(live, file) {
		return false, nil
	}
	for i := range live {
		if live[i] != file[i] && !t.claimed(function.Offset+uint64(i)) {
			return true, nil
		}
	}
	return false, nil
}

func (t *Text) claimed(offset uint64) bool {
	for size := 1; size <= maxInstruction; size++ {
		for back := range uint64(size) {
			if t.ours[Span{offset - back, size}] > 0 {
				return true
			}
		}
	}
	return false
}

func (t *Text) address(offset uint64) (int64, error) {
	if t.mappings == nil {
		var err error
		if t.mappings, err = codeMappings(t.process); err != nil {
			return 0, err
		}
	}
	for _, m := range t.mappings {
		if into := offset - uint64(m.Offset); into < uint64(m.EndAddr-m.StartAddr) {
			return int64(uint64(m.StartAddr) + into), nil
		}
	}
	return 0, errors.New("the process does not run this code from its executable's file, so no uprobe would fire")
}

// codeMappings finds the executable by address: on overlayfs and btrfs, maps
// and stat can give one file different devices and inodes.
func codeMappings(p *discover.Process) ([]*procfs.ProcMap, error) {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return nil, err
	}
	all, err := proc.ProcMaps()
	var code []*procfs.ProcMap
	for _, exe := range all {
		if p.TextAddress < uint64(exe.StartAddr) || p.TextAddress >= uint64(exe.EndAddr) || exe.Inode == 0 {
			continue
		}
		for _, m := range all {
			if m.Perms.Execute && m.Dev == exe.Dev && m.Inode == exe.Inode {
				code = append(code, m)
			}
		}
	}
	return code, err
}
