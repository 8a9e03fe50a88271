package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server"
	"github.com/borescope/borescope/store"
)

const (
	adminToken = "admin-secret"
	agentToken = "agent-secret"
)

type obj = map[string]any

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// rig is a server on loopback, with an admin's client.
type rig struct {
	*client.Client
	t      testing.TB
	config server.Config
	server *server.Server
	url    string
	nats   string
	wrap   func(store.Store) store.Store
	stop   func()
}

func newRig(t testing.TB, options ...func(*rig)) *rig {
	t.Helper()
	r := &rig{t: t, url: "http://127.0.0.1:0", config: server.Config{
		Data: t.TempDir(), AdminToken: adminToken, AgentToken: agentToken, RequestRate: 1e6, Log: slog.New(slog.DiscardHandler),
	}}
	for _, option := range options {
		option(r)
	}
	r.start()
	return r
}

// start starts the server, or starts it again at the same address.
func (r *rig) start() {
	r.t.Helper()
	var err error
	if r.nats != "" {
		r.config.Store, err = store.OpenNATS(r.t.Context(), store.NATS{URL: r.nats})
	} else {
		r.config.Store, err = store.Open(filepath.Join(r.config.Data, "db"))
	}
	must(r.t, err)
	if r.wrap != nil {
		r.config.Store = r.wrap(r.config.Store)
	}
	srv, err := server.New(r.t.Context(), r.config)
	must(r.t, err)
	l, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", strings.TrimPrefix(r.url, "http://"))
	must(r.t, err)
	r.server, r.url = srv, "http://"+l.Addr().String()
	r.Client = client.New(r.url, adminToken, nil)
	ctx, cancel := context.WithCancel(r.t.Context())
	stopped, db := make(chan error), r.config.Store
	go func() { stopped <- srv.Serve(ctx, l) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		must(r.t, <-stopped)
		must(r.t, db.Close())
	})
	r.t.Cleanup(r.stop)
}

type answer struct {
	status int
	header http.Header
	body   []byte
	probes.Refusal
}

var web = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// as makes a request such as "GET /probes", and checks the answer against the
// OpenAPI document. A body that is not a string is sent as JSON.
func (r *rig) as(token, request string, body any, headers ...string) answer {
	r.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		must(r.t, err)
		text = string(encoded)
	}
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+"/api/v1"+path, strings.NewReader(text))
	must(r.t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := web.Do(req)
	must(r.t, err)
	defer func() { _ = resp.Body.Close() }()
	a := answer{status: resp.StatusCode, header: resp.Header}
	a.body, err = io.ReadAll(resp.Body)
	must(r.t, err)
	if a.status >= 400 {
		must(r.t, json.Unmarshal(a.body, &a.Refusal))
	}
	conforms(r.t, req, a)
	return a
}

// want makes a request as the admin, checks its status, and decodes it.
func want[T any](r *rig, status int, request string, body any) (value T) {
	r.t.Helper()
	a := r.as(adminToken, request, body)
	if a.status != status {
		r.t.Fatalf("%s: got %d %s, want %d", request, a.status, a.body, status)
	}
	if len(a.body) > 0 {
		must(r.t, json.NewDecoder(bytes.NewReader(a.body)).Decode(&value))
	}
	return value
}

type page[T any] struct {
	Items []T
	Next  string
}

func list[T any](r *rig, path string) []T {
	r.t.Helper()
	return want[page[T]](r, 200, "GET "+path, nil).Items
}

// spec is a probe of Cart.Add in the shop, with some changes. nil removes a field.
func spec(changes obj) obj {
	s := obj{"target": obj{"service": "shop"}, "function": "Cart.Add"}
	for key, value := range changes {
		if s[key] = value; value == nil {
			delete(s, key)
		}
	}
	return s
}

func (r *rig) create(changes obj) probes.Probe {
	r.t.Helper()
	return want[probes.Probe](r, 201, "POST /probes", spec(changes))
}

func (r *rig) patch(id string, patch obj) probes.Probe {
	r.t.Helper()
	return want[probes.Probe](r, 200, "PATCH /probes/"+id, patch)
}

func (r *rig) await(id, what string, ok func(probes.Probe) bool) (p probes.Probe) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		p = want[probes.Probe](r, 200, "GET /probes/"+id, nil)
		return ok(p)
	})
	return p
}

func (r *rig) awaitState(id string, state probes.State) probes.Probe {
	r.t.Helper()
	return r.await(id, "the probe is "+string(state), func(p probes.Probe) bool { return p.State == state })
}

func (r *rig) token(ask probes.NewToken) probes.Token {
	r.t.Helper()
	if ask.Name == "" {
		ask.Name = "a " + string(ask.Role)
	}
	return want[probes.Token](r, 201, "POST /tokens", ask)
}

// stream follows a probe from when it returns. The channel closes with the stream.
func (r *rig) stream(token, probe string) <-chan client.Frame {
	r.t.Helper()
	frames := make(chan client.Frame, 1000)
	go func() {
		defer close(frames)
		_ = client.New(r.url, token, nil).Stream(r.t.Context(), probe, func(f client.Frame) error { frames <- f; return nil })
	}()
	if f := <-frames; f.Type != "ready" {
		r.t.Fatalf("the first frame is %+v", f)
	}
	return frames
}

// next skips to a frame that fits, or with nil to the end of the stream.
func next(t testing.TB, frames <-chan client.Frame, fits func(client.Frame) bool) client.Frame {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case f, open := <-frames:
			if !open && fits != nil {
				t.Fatal("the stream ended")
			}
			if !open || fits != nil && fits(f) {
				return f
			}
		case <-timeout:
			t.Fatal("timed out waiting on a stream")
		}
	}
}

func isSnapshot(f client.Frame) bool { return f.Type == "snapshot" }
