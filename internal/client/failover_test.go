package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// serve starts a server whose /healthz answers health, and counts its other calls.
func serve(t *testing.T, health int, answer func(http.ResponseWriter)) (*httptest.Server, *atomic.Int32) {
	var calls atomic.Int32
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			w.WriteHeader(health)
			return
		}
		calls.Add(1)
		answer(w)
	}))
	t.Cleanup(s.Close)
	return s, &calls
}

func succeed(w http.ResponseWriter) { _, _ = io.WriteString(w, "{}") }

func TestCallsGoToAServerThatIsHealthy(t *testing.T) {
	ailing, toAiling := serve(t, 503, func(w http.ResponseWriter) { http.Error(w, "no store", http.StatusServiceUnavailable) })
	a, toA := serve(t, 200, succeed)
	b, toB := serve(t, 404, succeed)
	c := New(ailing.URL, "token", nil, a.URL, b.URL)
	for _, s := range []*httptest.Server{a, b} {
		if _, err := c.CreateProbe(t.Context(), struct{}{}, false); err != nil || c.Server() != s.URL {
			t.Fatalf("%s answered %v, want %s", c.Server(), err, s.URL)
		}
		s.Close()
	}
	if toAiling.Load() != 0 || toA.Load() != 1 || toB.Load() != 1 {
		t.Errorf("the servers had %d, %d and %d calls", toAiling.Load(), toA.Load(), toB.Load())
	}
	if _, err := c.Probes(t.Context()); err == nil || !strings.Contains(err.Error(), "no store") {
		t.Errorf("with only an ailing server: %v", err)
	}
	ailing.Close()
	if _, err := c.Probes(t.Context()); err == nil || strings.Count(err.Error(), "refused") != 3 {
		t.Errorf("with none: %v", err)
	}
}

func TestAWriteWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	a, toA := serve(t, 200, func(http.ResponseWriter) { panic(http.ErrAbortHandler) })
	b, toB := serve(t, 200, succeed)
	if _, err := New(a.URL, "token", nil, b.URL).CreateProbe(t.Context(), struct{}{}, false); err == nil || toA.Load() != 1 || toB.Load() != 0 {
		t.Errorf("%v, after %d and %d calls", err, toA.Load(), toB.Load())
	}
}
