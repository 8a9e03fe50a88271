package api

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/search"
)

// Bytes of frames that wait, or are being written. Past ownQueued a reader draws on what all share.
const (
	maxQueued    = 8 << 20 // for one reader
	ownQueued    = 128 << 10
	sharedQueued = 128 << 20
	frameCost    = 256 // counted for each frame, besides its snapshot

	streamWait = 30 * time.Second
)

// outbox is the frames that wait for one reader. A reader that falls behind
// loses frames and is told so; whoever pushes never waits.
type outbox struct {
	sending func(probe string) // if set, is told of each snapshot before it is written

	shared *budget
	payer  string
	wake   chan struct{}
	search *search.Query // applied as frames are written, since whoever pushes must not pay for it

	mu     sync.Mutex
	frames []frame
	size   int
	lost   int
	closed bool
}

func newOutbox(shared *budget, payer string) *outbox {
	return &outbox{shared: shared, payer: payer, wake: make(chan struct{}, 1)}
}

// resize reports whether there is room for a queue of this size.
func (o *outbox) resize(size int) bool {
	more := max(0, size-ownQueued) - max(0, o.size-ownQueued)
	if more < 0 {
		o.shared.release(o.payer, -more)
	} else if more > 0 && !o.shared.take(o.payer, more, sharedQueued) {
		return false
	}
	o.size = size
	return true
}

func (o *outbox) push(f frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// After a loss nothing is queued until the gap has been sent, which so stands where the frames are missing.
	if o.closed || o.lost > 0 || o.size >= maxQueued || !o.resize(o.size+f.cost()) {
		o.lost++
	} else {
		o.frames = append(o.frames, f)
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// next returns the frame to write, if there is one. written is the one before, whose room is now free.
func (o *outbox) next(written frame) (f frame, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.resize(o.size - written.cost())
	switch {
	case len(o.frames) > 0:
		f, o.frames[0] = o.frames[0], frame{}
		o.frames = o.frames[1:]
		return f, true
	case o.lost > 0:
		f, o.lost = frame{Type: "gap", Lost: o.lost}, 0
		return f, true
	}
	return f, false
}

// cost is 0 for no frame, and for a gap, which is never queued.
func (f *frame) cost() int {
	if f.Type == "" || f.Type == "gap" {
		return 0
	}
	return frameCost + len(f.snapshot)
}

// close gives back the outbox's room, once nothing writes its frames.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.frames, o.closed = nil, true
	o.resize(0)
}

// serve writes frames until ctx ends or the reader goes, and closes ws.
func (o *outbox) serve(ctx context.Context, ws *websocket.Conn) {
	defer func() { _ = ws.Close() }()
	defer context.AfterFunc(ctx, func() {
		const maxReason = 123 // bytes, in a close frame
		reason := context.Cause(ctx).Error()
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
		bye := websocket.FormatCloseMessage(websocket.CloseGoingAway, reason)
		_ = ws.WriteControl(websocket.CloseMessage, bye, time.Now().Add(time.Second))
		_ = ws.Close()
	})()
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		// A reader has nothing to say, but its pongs and its close arrive only by reading.
		ws.SetReadLimit(4096)
		for ; ; time.Sleep(10 * time.Millisecond) {
			if _, _, err := ws.ReadMessage(); err != nil {
				return
			}
		}
	}()
	ping := time.NewTicker(streamWait / 2)
	defer ping.Stop()
	for err := error(nil); err == nil; {
		select {
		case <-gone:
			return
		case <-ping.C:
			err = ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(streamWait))
		case <-o.wake:
			err = o.flush(ws)
		}
	}
}

func (o *outbox) flush(ws *websocket.Conn) error {
	for f, ok := o.next(frame{}); ok; f, ok = o.next(f) {
		if o.search != nil && f.snapshot != nil {
			if _, verdict := match(o.search, f.snapshot); verdict != search.Yes {
				continue
			}
		}
		if f.snapshot != nil && o.sending != nil {
			o.sending(f.Probe)
		}
		if err := ws.SetWriteDeadline(time.Now().Add(streamWait)); err != nil {
			return err
		}
		if err := f.write(ws); err != nil {
			return err
		}
	}
	return nil
}
