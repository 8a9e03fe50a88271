package api

import (
	"net/http"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

var writeBuffers sync.Pool

// upgrade makes the call a WebSocket, and has fn serve it. fn gets a goroutine
// of its own, so that the request, its buffers and its grown stack are let go.
func (a *API) upgrade(c *call, fn func(*websocket.Conn)) error {
	var refusal error
	upgrader := websocket.Upgrader{
		ReadBufferSize: 1 << 10, WriteBufferSize: 32 << 10, WriteBufferPool: &writeBuffers, // a large read bypasses its buffer
		Error: func(_ http.ResponseWriter, _ *http.Request, status int, reason error) {
			refusal = problem.New(status, probes.NotWebSocket, "this route is a WebSocket: %v", reason)
		},
	}
	a.sockets.Add(1) // while the HTTP server still waits for this request
	ws, err := upgrader.Upgrade(c.w.Unwrap(), c.r, nil)
	c.socket = refusal == nil
	go func() {
		defer a.sockets.Done()
		if err == nil {
			fn(ws)
		}
	}()
	if refusal != nil {
		return refusal
	}
	return err
}

func (a *API) agentConnect(c *call) error {
	caller := c.caller
	return a.upgrade(c, func(ws *websocket.Conn) { a.Hub.Serve(a.Sockets, wire.NewConn(ws), caller) })
}

func (a *API) agentDebug(c *call) error {
	if err := c.extend(transferTime); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/octet-stream")
	return a.Builds.ReadDebug(c.ctx, c.param("id"), c.w)
}
