package engine

import (
	"log/slog"
	"time"

	"github.com/borescope/borescope/internal/loaded"
)

// A program that is not Go may load a library that is, at its start or a while later.
// It is looked at after waits that grow fourfold from the first to the last.
const firstLook, lastLook = 250 * time.Millisecond, 5 * time.Minute

// lookForLibraries has a process that holds Go only in a library listed, with the reason why it cannot be probed.
func (e *Engine) lookForLibraries(p *process, wait time.Duration) {
	p.looking = time.AfterFunc(wait, func() {
		unread := loaded.Unread(p.PID)
		e.mu.Lock()
		defer e.mu.Unlock()
		switch {
		case e.processes[p.PID] != p:
		case unread != "":
			slog.Warn("a process cannot be probed", "pid", p.PID, "service", p.Identity().Service, "error", unread)
			p.unread = unread
			e.changed.raise()
		case wait*4 <= lastLook:
			e.lookForLibraries(p, wait*4)
		}
	})
}
