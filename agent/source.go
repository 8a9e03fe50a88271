package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
)

// sourceTime bounds the wait for a file, so that the server's own question is still answered in time.
const sourceTime = 15 * time.Second

// Source returns a file of a running build, if this machine can prove it. It
// may run git and the go command, so it is for a server in the same process: no
// remote one can have it called. The error says why not, and what would help.
func (a *Agent) Source(ctx context.Context, build, file string) ([]byte, error) {
	return a.engine.SourceHere(ctx, build, file)
}

// fetchSource asks the server for a file.
func (a *Agent) fetchSource(ctx context.Context, build, file string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTime)
	defer cancel()
	var text *wire.Text
	if w := a.wants.Load(); w != nil {
		text = w.ask(ctx, wire.Want{Build: build, File: file})
	}
	switch {
	case text == nil:
		return nil, source.Unused(file, builds.ErrNoAnswer, source.Later)
	case text.Missing != "":
		return nil, errors.New(text.Missing[:min(len(text.Missing), maxReason)])
	}
	return text.Data, nil
}

// maxReason bounds a sentence that may be repeated in every snapshot.
const maxReason = 1000

// wants are one connection's calls for source that await their answers.
type wants struct {
	conn  *wire.Conn
	ended <-chan struct{}
	slots chan struct{} // one is held until its answer comes, even if nobody waits any more

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan *wire.Text
}

func newWants(conn *wire.Conn, ended <-chan struct{}) *wants {
	return &wants{conn: conn, ended: ended, slots: make(chan struct{}, wire.MaxWants), waiting: map[uint64]chan *wire.Text{}}
}

// ask returns nil if no answer comes.
func (w *wants) ask(ctx context.Context, want wire.Want) *wire.Text {
	select {
	case w.slots <- struct{}{}:
	case <-ctx.Done():
		return nil
	case <-w.ended:
		return nil
	}
	answer := make(chan *wire.Text, 1)
	w.mu.Lock()
	w.lastID++
	want.ID = w.lastID
	w.waiting[want.ID] = answer
	w.mu.Unlock()
	if w.conn.Send(wire.Message{Want: &want}) != nil {
		w.answered(&wire.Text{ID: want.ID}) // to free its slot
		return nil
	}
	select {
	case text := <-answer:
		return text
	case <-ctx.Done():
	case <-w.ended:
	}
	return nil
}

func (w *wants) answered(text *wire.Text) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if answer := w.waiting[text.ID]; answer != nil {
		delete(w.waiting, text.ID)
		answer <- text
		<-w.slots
	}
}
