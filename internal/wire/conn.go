package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// MaxFrame bounds one message, and so a packed catalog.
const MaxFrame = 32 << 20

// A peer that answers no ping for Silence, or takes that long over one
// message, is gone.
const (
	Silence   = 30 * time.Second
	pingEvery = 12 * time.Second
)

// ByeError is the reason that the peer gave for hanging up.
type ByeError struct{ Reason string }

func (e *ByeError) Error() string { return e.Reason }

// Conn is either end of a connection. One goroutine must keep calling Receive;
// any may call the other methods.
type Conn struct {
	ws      *websocket.Conn
	writing sync.Mutex

	pinging sync.Mutex
	ping    *time.Timer // not a goroutine: a server holds thousands of these
}

// NewConn takes over a WebSocket.
func NewConn(ws *websocket.Conn) *Conn {
	c := &Conn{ws: ws}
	ws.SetReadLimit(MaxFrame)
	ws.SetPongHandler(func(string) error { return ws.SetReadDeadline(time.Now().Add(Silence)) })
	ws.SetPingHandler(func(data string) error {
		// A pong that fails must not end reading, or a Bye behind the ping would be lost.
		_ = ws.WriteControl(websocket.PongMessage, []byte(data), time.Now().Add(time.Second))
		return nil
	})
	c.pinging.Lock()
	defer c.pinging.Unlock()
	c.ping = time.AfterFunc(pingEvery, func() {
		if ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(Silence)) == nil {
			c.pinging.Lock()
			defer c.pinging.Unlock()
			c.ping.Reset(pingEvery)
		}
	})
	return c
}

// A frame is the length of its JSON (4 bytes), the JSON, and then the bytes of
// a batch or a catalog, which so are never encoded twice.
const frameHeader = 4

// blob points to the part of a message that travels beside its JSON.
func (m *Message) blob() *[]byte {
	switch {
	case m.Batch != nil:
		return &m.Batch.Data
	case m.Reply != nil:
		return &m.Reply.Catalog
	}
	return new([]byte)
}

// ErrTooLarge is returned for a message that was not sent. The connection is still good.
var ErrTooLarge = fmt.Errorf("a message is over the limit of %d bytes", MaxFrame)

// Send writes a message.
func (c *Conn) Send(m Message) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	blob := *m.blob()
	if frameHeader+len(text)+len(blob) > MaxFrame {
		return ErrTooLarge
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.ws.SetWriteDeadline(time.Now().Add(Silence)); err != nil {
		return err
	}
	w, err := c.ws.NextWriter(websocket.BinaryMessage)
	if err != nil {
		return err
	}
	for _, part := range [][]byte{binary.BigEndian.AppendUint32(nil, uint32(len(text))), text, blob} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return w.Close()
}

// Receive waits for a message. After an error the connection is of no more use.
func (c *Conn) Receive() (Message, error) {
	if err := c.ws.SetReadDeadline(time.Now().Add(Silence)); err != nil {
		return Message{}, err
	}
	_, r, err := c.ws.NextReader()
	if err != nil {
		return Message{}, err
	}
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	if _, err := buf.ReadFrom(r); err != nil {
		return Message{}, err
	}
	m, err := decode(buf.Bytes())
	if err == nil && m.Bye != "" {
		err = &ByeError{m.Bye}
	}
	return m, err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func decode(frame []byte) (Message, error) {
	var m Message
	if len(frame) < frameHeader || int(binary.BigEndian.Uint32(frame)) > len(frame)-frameHeader {
		return m, errors.New("a frame is shorter than its header says")
	}
	end := frameHeader + int(binary.BigEndian.Uint32(frame))
	if err := json.Unmarshal(frame[frameHeader:end], &m); err != nil {
		return Message{}, fmt.Errorf("a frame is malformed: %w", err)
	}
	if end < len(frame) {
		*m.blob() = bytes.Clone(frame[end:])
	}
	return m, nil
}

// Bye tells the peer why, if it will listen within a second, and hangs up.
func (c *Conn) Bye(reason string) {
	defer time.AfterFunc(time.Second, c.Close).Stop()
	_ = c.Send(Message{Bye: reason})
	c.Close()
}

// Close hangs up, and so ends any Send or Receive in progress.
func (c *Conn) Close() {
	c.pinging.Lock()
	c.ping.Stop()
	c.pinging.Unlock()
	_ = c.ws.Close()
}
