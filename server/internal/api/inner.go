package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
)

// innerTransport hands requests to the server's own routes, as if they came from a caller's address.
type innerTransport struct {
	api            *API
	routes         http.Handler
	address, payer string
}

var errInnerTooLarge = errors.New("the answer is larger than the server will now hold; ask for less")

func (t *innerTransport) RoundTrip(r *http.Request) (_ *http.Response, err error) {
	// chi would take the outer request's route for this one's.
	r = r.Clone(context.WithValue(r.Context(), chi.RouteCtxKey, nil))
	r.RemoteAddr = t.address
	if r.Body == nil {
		r.Body = http.NoBody
	}
	w := &innerAnswer{transport: t, header: http.Header{}}
	defer func() {
		cause := recover()
		if cause != nil || w.full {
			_ = w.Close()
			err = cmp.Or(r.Context().Err(), errInnerTooLarge)
		}
		if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // it is a panic's value
			panic(cause)
		}
	}()
	t.routes.ServeHTTP(w, r)
	if w.full {
		return nil, errInnerTooLarge
	}
	return &http.Response{StatusCode: cmp.Or(w.status, http.StatusOK), Header: w.header, Body: w}, nil
}

// innerAnswer is written by a route and then read as a body. Until it is closed, it counts as an unread answer.
type innerAnswer struct {
	transport *innerTransport
	header    http.Header
	status    int
	body      bytes.Buffer
	held      int
	full      bool
}

func (w *innerAnswer) Header() http.Header        { return w.header }
func (w *innerAnswer) WriteHeader(status int)     { w.status = status }
func (w *innerAnswer) Read(p []byte) (int, error) { return w.body.Read(p) }

func (w *innerAnswer) Write(p []byte) (int, error) {
	if w.body.Len()+len(p) > freeOfCharge {
		if w.full = w.full || !w.transport.api.memory.inTransit.take(w.transport.payer, len(p), maxInTransit); w.full {
			return 0, errInnerTooLarge
		}
		w.held += len(p)
	}
	return w.body.Write(p)
}

func (w *innerAnswer) Close() error {
	if w.held > 0 {
		w.transport.api.memory.inTransit.release(w.transport.payer, w.held)
		w.held = 0
	}
	return nil
}

// A route may extend its deadlines, of which there are none here.
func (*innerAnswer) SetReadDeadline(time.Time) error  { return nil }
func (*innerAnswer) SetWriteDeadline(time.Time) error { return nil }
