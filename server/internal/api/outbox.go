package api

import (
	"context"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxQueued  = 8 << 20 // bytes waiting for one reader
	frameCost  = 256     // counted for each frame, besides its snapshot
	streamWait = 30 * time.Second
)

// outbox is the frames that wait for one reader. A reader that falls behind
// loses frames and is told so; whoever pushes never waits.
type outbox struct {
	mu     sync.Mutex
	frames []frame
	size   int
	lost   int
	wake   chan struct{}
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) push(f frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size >= maxQueued {
		o.lost++
		return
	}
	o.frames, o.size = append(o.frames, f), o.size+frameCost+len(f.snapshot)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) take() []frame {
	o.mu.Lock()
	defer o.mu.Unlock()
	frames := o.frames
	if o.lost > 0 {
		frames = append(frames, frame{Type: "gap", Lost: o.lost})
	}
	o.frames, o.size, o.lost = nil, 0, 0
	return frames
}

// serve writes frames until ctx ends or the reader goes, and closes ws.
func (o *outbox) serve(ctx context.Context, ws *websocket.Conn) {
	defer func() { _ = ws.Close() }()
	defer context.AfterFunc(ctx, func() {
		bye := websocket.FormatCloseMessage(websocket.CloseGoingAway, context.Cause(ctx).Error())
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
			err = writeFrames(ws, o.take())
		}
	}
}

func writeFrames(ws *websocket.Conn, frames []frame) error {
	for _, f := range frames {
		text, err := f.encode()
		if err == nil {
			err = ws.SetWriteDeadline(time.Now().Add(streamWait))
		}
		if err == nil {
			err = ws.WriteMessage(websocket.TextMessage, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
