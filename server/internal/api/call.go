package api

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// call is one request.
type call struct {
	w      middleware.WrapResponseWriter
	r      *http.Request
	ctx    context.Context
	caller *access.Caller
	socket bool // it became a WebSocket

	memory *memory
	turn   turns          // that it has one of, if any
	held   map[string]int // bytes, by who pays: signing in changes that
}

func newCall(w http.ResponseWriter, r *http.Request, m *memory) *call {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return &call{w: middleware.NewWrapResponseWriter(w, r.ProtoMajor), r: r, ctx: r.Context(), memory: m, held: map[string]int{}}
}

func (c *call) param(name string) string { return strings.TrimSpace(chi.URLParam(c.r, name)) }
func (c *call) query(name string) string { return strings.TrimSpace(c.r.URL.Query().Get(name)) }

func (c *call) address() string {
	host, _, _ := net.SplitHostPort(c.r.RemoteAddr)
	return host
}

// flag reads a boolean parameter. Named with no value, it is true.
func (c *call) flag(name string, absent bool) (bool, error) {
	if !c.r.URL.Query().Has(name) {
		return absent, nil
	}
	text := strings.ToLower(c.query(name))
	value, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return false, problem.Invalid(name, "%s is %.40q; it must be true or false", name, text)
	}
	return value || text == "", nil
}

// extend gives a long transfer more time than the server's usual deadlines.
func (c *call) extend(d time.Duration) error {
	rc := http.NewResponseController(c.w)
	return errors.Join(rc.SetReadDeadline(time.Now().Add(d)), rc.SetWriteDeadline(time.Now().Add(d)))
}

func (c *call) reply(status int, body any) error {
	if err := c.prepare(c.memory.encoding); err != nil {
		return err
	}
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.replyRaw(status, text)
}

func (c *call) replyRaw(status int, text []byte) error {
	if err := c.holdAnswer(len(text)); err != nil {
		return err
	}
	c.write(status, "application/json", text)
	return nil
}

func (c *call) write(status int, contentType string, text []byte) {
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(text) // a failure means that the caller has gone
	_, _ = c.w.Write([]byte("\n"))
}

func (c *call) done() error {
	c.w.WriteHeader(http.StatusNoContent)
	return nil
}

// finish answers with the handler's error, if any, and returns the status.
func (a *API) finish(c *call, err error) int {
	c.endTurn()
	switch {
	case c.socket:
		return http.StatusSwitchingProtocols
	case err == nil:
		return c.w.Status()
	case c.w.Status() != 0:
		// Part of a download has gone out. Only a broken connection can say that it is not whole.
		if c.ctx.Err() == nil { // or else the caller has left
			a.Log.Warn("a download was cut short", "path", c.r.URL.Path, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	p := a.explain(c, err)
	switch p.Status {
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	}
	text, _ := json.Marshal(struct { // strings and numbers cannot fail
		Title  string `json:"title"`
		Status int    `json:"status"`
		probes.Refusal
		Suggestions []string `json:"suggestions"`
	}{http.StatusText(p.Status), p.Status, p.Refusal, append([]string{}, p.Suggestions...)})
	c.write(p.Status, "application/problem+json", text)
	return p.Status
}

func (a *API) explain(c *call, err error) *problem.Error {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		return &problem.Error{Status: http.StatusUnprocessableEntity, Refusal: *refusal}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem.New(http.StatusRequestEntityTooLarge, probes.TooLarge, "the request is over the limit of %d bytes", tooLarge.Limit)
	}
	switch {
	case errors.Is(err, store.ErrCursor):
		return problem.New(http.StatusUnprocessableEntity, probes.Invalid, "%v", err)
	case errors.Is(err, store.ErrFull):
		return problem.New(http.StatusInsufficientStorage, probes.StoreFull, "%v; free some, or lower --retain-bytes", store.ErrFull)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrConflict):
		return problem.New(http.StatusServiceUnavailable, probes.StoreUnavailable, "%v", err)
	case errors.Is(err, os.ErrDeadlineExceeded), c.ctx.Err() != nil:
		return problem.New(http.StatusRequestTimeout, probes.Timeout, "the request did not arrive whole in time")
	}
	a.Log.Error("a request failed", "method", c.r.Method, "path", c.r.URL.Path, "error", err)
	return problem.New(http.StatusInternalServerError, probes.Internal, "the server failed; its log says why")
}
