package api

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/mcpserver"
	"github.com/borescope/borescope/server/internal/problem"
)

const (
	maxToolCalls     = 256
	maxToolCallsEach = 32 // for one token
)

// mcpEndpoint serves the Model Context Protocol. It keeps nothing between requests, so any
// replica can answer any. Its tools call the API's own routes with the caller's token.
type mcpEndpoint struct {
	api    *API
	routes http.Handler
	open   gauge
	cancel sync.Map // a context.CancelFunc for each toolCall that is under way
}

// A toolCall's ID is unique only within a client, which its session tells apart from others with that token.
type toolCall struct{ caller, session, id string }

func (e *mcpEndpoint) serve(c *call) error {
	_, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if token == "" {
		return problem.Unauthorized("send a token, as Authorization: Bearer TOKEN")
	}
	if err := checkOrigin(c.r, false); err != nil {
		return err
	}
	if !e.open.take(c.caller.ID, maxToolCallsEach, maxToolCalls) {
		return problem.TooMany("there may be %d MCP requests at once for a token and %d in all", maxToolCallsEach, maxToolCalls)
	}
	defer e.open.release(c.caller.ID)
	text, err := c.readBody()
	if err != nil {
		return err
	}
	c.r.Body = io.NopCloser(bytes.NewReader(text))
	if err := c.extend(mcpserver.MaxWait + 2*time.Minute); err != nil {
		return err
	}
	ctx, end, err := e.follow(c, text)
	if err != nil {
		return err
	}
	defer end()

	origin := "http://" + c.r.Host
	if c.r.TLS != nil || c.r.Header.Get("X-Forwarded-Proto") == "https" {
		origin = "https://" + c.r.Host
	}
	inner := client.Through(&innerTransport{e.api, e.routes, c.r.RemoteAddr, c.caller.ID}, origin, token)
	tools := mcpserver.New(ctx, "1", func() (*client.Client, error) { return inner, nil })
	// The library's guard against DNS rebinding is for servers with no tokens, and would refuse a proxy on this host.
	options := &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, options).ServeHTTP(c.w, c.r)
	return nil
}

// follow returns a context that ends when the client cancels this request. Before the protocol of
// 2026-07-28 it does so in another request, which the library, with no session, cannot relate to this one.
func (e *mcpEndpoint) follow(c *call, body []byte) (ctx context.Context, end func(), err error) {
	var message struct {
		ID     json.RawMessage
		Method string
		Params struct{ RequestID json.RawMessage }
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) { // it would pass the limit on calls
		return nil, nil, problem.Invalid("", "send one message in each request, not a batch")
	}
	_ = json.Unmarshal(body, &message) // the library says what is wrong with it
	ctx, cancel := context.WithCancel(c.ctx)
	session := c.r.Header.Get("Mcp-Session-Id")
	switch {
	case message.Method == "initialize":
		c.w.Header().Set("Mcp-Session-Id", rand.Text())
	case session == "":
	case message.Method == "notifications/cancelled":
		if other, ok := e.cancel.Load(toolCall{c.caller.ID, session, string(message.Params.RequestID)}); ok {
			other.(context.CancelFunc)()
		}
	case message.Method == "tools/call":
		this := toolCall{c.caller.ID, session, string(message.ID)}
		e.cancel.Store(this, cancel)
		return ctx, func() { e.cancel.Delete(this); cancel() }, nil
	}
	return ctx, cancel, nil
}
