package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/probes"
)

// Frame is a message of a live stream.
type Frame struct {
	Type     string           `json:"type"` // ready, snapshot, status or gap
	Probe    string           `json:"probe,omitempty"`
	Snapshot *probes.Snapshot `json:"snapshot,omitempty"`
	Status   *probes.Status   `json:"status,omitempty"`
	Deleted  bool             `json:"deleted,omitempty"` // with status, which is then nil
	Lost     int              `json:"lost,omitempty"`
}

// silence is four of the server's pings.
const silence = time.Minute

// Stream hands fn the frames of a probe, or with "" of all probes, until fn
// returns an error, the connection breaks or ctx ends. It returns which.
func (c *Client) Stream(ctx context.Context, probe string, fn func(Frame) error) error {
	server, err := c.pick(ctx)
	if err != nil {
		return err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.tls, HandshakeTimeout: 30 * time.Second}
	address := "ws" + strings.TrimPrefix(server, "http") + "/api/v1/stream?probe=" + url.QueryEscape(probe)
	ws, resp, err := dialer.DialContext(ctx, address, http.Header{"Authorization": {"Bearer " + c.token}})
	if resp != nil {
		defer func() { _ = resp.Body.Close() }()
	}
	if err != nil && resp != nil {
		return failure(resp)
	} else if err != nil {
		return err
	}
	defer func() { _ = ws.Close() }()
	defer context.AfterFunc(ctx, func() { _ = ws.Close() })()
	ws.SetPingHandler(func(string) error { return ws.SetReadDeadline(time.Now().Add(silence)) })
	for err == nil {
		var f Frame
		if err = ws.SetReadDeadline(time.Now().Add(silence)); err == nil {
			err = ws.ReadJSON(&f)
		}
		if err == nil {
			err = fn(f)
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
	}
	return err
}
