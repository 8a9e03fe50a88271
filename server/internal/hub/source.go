package hub

import (
	"context"
	"fmt"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/server/internal/mirror"
)

const reportTime = 3 * time.Second

// want answers an agent's call for a source file, off the read loop.
func (l *link) want(w *wire.Want) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The agent may send its next Want before the one just answered is counted out.
	if l.wants++; l.wants > 2*wire.MaxWants {
		return fmt.Errorf("an agent may ask for %d files at once", wire.MaxWants)
	}
	l.workers.Go(func() {
		text := wire.Text{ID: w.ID}
		var err error
		if text.Data, err = l.source(w); err != nil {
			text.Missing = err.Error()
		}
		if err := l.conn.Send(wire.Message{Text: &text}); err != nil {
			l.end(err)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.wants--
	})
	return nil
}

func (l *link) source(w *wire.Want) ([]byte, error) {
	ctx, cancel := context.WithTimeout(l.ctx, AskTime)
	defer cancel()
	// An agent plans for a new process at once, and reports the process within a second.
	for began := time.Now(); !l.hub.Fleet.Runs(l.host, w.Build); {
		if time.Since(began) > reportTime || !mirror.Sleep(ctx, 50*time.Millisecond) {
			return nil, fmt.Errorf("the server does not know that this host runs the build %.12s", w.Build)
		}
	}
	return l.hub.Source(ctx, w.Build, w.File)
}
