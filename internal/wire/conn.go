package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	// BeforeBatch, if set, may make Receive wait before it reads a batch's data. It is told the size, or 0 by an
	// agent of protocol 1. Only the goroutine that receives may set it.
	BeforeBatch func(size int) error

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
// a batch, a catalog or a file, which so are never encoded twice.
const frameHeader = 4

// blob points to the part of a message that travels beside its JSON.
func (m *Message) blob() *[]byte {
	switch {
	case m.Batch != nil:
		return &m.Batch.Data
	case m.Reply != nil:
		return &m.Reply.Catalog
	case m.Text != nil:
		return &m.Text.Data
	}
	return new([]byte)
}

// ErrTooLarge is returned for a message that was not sent. The connection is still good.
var ErrTooLarge = fmt.Errorf("a message is over the limit of %d bytes", MaxFrame)

// Send writes a message.
func (c *Conn) Send(m Message) error {
	blob := *m.blob()
	m.BlobSize = len(blob)
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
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
	m, err := decodeHead(r)
	if err == nil && m.Batch != nil && c.BeforeBatch != nil {
		if err = c.BeforeBatch(m.BlobSize); err == nil {
			err = c.ws.SetReadDeadline(time.Now().Add(Silence))
		}
	}
	if err == nil {
		err = m.readBlob(r)
	}
	if err == nil && m.Bye != "" {
		err = &ByeError{m.Bye}
	}
	return m, err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// decodeHead reads a frame up to its blob.
func decodeHead(frame io.Reader) (m Message, err error) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	if _, err = io.CopyN(buf, frame, frameHeader); err == nil {
		_, err = io.CopyN(buf, frame, int64(binary.BigEndian.Uint32(buf.Next(frameHeader))))
	}
	if errors.Is(err, io.EOF) {
		return m, errors.New("a frame is shorter than its header says")
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(buf.Bytes(), &m); err != nil {
		return Message{}, fmt.Errorf("a frame is malformed: %w", err)
	}
	if m.BlobSize < 0 || m.BlobSize > MaxFrame {
		return Message{}, ErrTooLarge
	}
	return m, nil
}

func (m *Message) readBlob(frame io.Reader) (err error) {
	var blob []byte
	if m.BlobSize > 0 {
		blob = make([]byte, m.BlobSize)
		_, err = io.ReadFull(frame, blob)
	} else if m.Batch != nil || m.Reply != nil { // protocol 1 gives no size
		blob, err = io.ReadAll(frame)
	} else {
		_, err = io.Copy(io.Discard, frame)
	}
	if len(blob) > 0 {
		*m.blob() = blob
	}
	return err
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
