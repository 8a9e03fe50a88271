// Package api is the REST API and its WebSockets.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/builds"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/sso"
	"github.com/borescope/borescope/server/internal/validate"
	"github.com/borescope/borescope/store"
)

// API needs all its exported fields set, but for Provider.
type API struct {
	Store     store.Store
	Log       *slog.Logger
	Access    *access.Access
	Provider  *sso.Provider
	Fleet     *fleet.Fleet
	Registry  *registry.Registry
	Hub       *hub.Hub
	Builds    *builds.Builds
	Validator *validate.Validator
	Dashboard http.Handler
	Metrics   prometheus.Gatherer
	OpenAPI   func() ([]byte, error)
	Rate      float64 // requests a second for each token

	// Observe is told of each request that has been answered.
	Observe func(route string, status int, took time.Duration)

	// Sockets is the context of WebSockets, which outlive their requests.
	Sockets context.Context
	sockets sync.WaitGroup

	callers, strangers limiters
	streams, searches  gauge
	looks              gauge
	memory             *memory
	queued             budget // frames that wait for streams' readers
}

// Wait returns once the WebSockets have closed, after Sockets has ended.
func (a *API) Wait() { a.sockets.Wait() }

const anyone probes.Role = ""

// Handler returns the whole of the server's HTTP.
func (a *API) Handler() http.Handler {
	a.memory = newMemory()
	r := chi.NewRouter()
	r.NotFound(a.Dashboard.ServeHTTP)
	r.Get("/healthz", a.handle(anyone, a.health))
	r.Head("/healthz", a.handle(anyone, a.health))
	r.Get("/metrics", a.handle(probes.RoleViewer, a.metrics))
	r.HandleFunc("/mcp", a.handle(probes.RoleViewer, (&mcpEndpoint{api: a, routes: r}).serve))
	r.Route("/api", func(r chi.Router) {
		r.NotFound(a.handle(probes.RoleViewer, func(c *call) error {
			return problem.NotFound("there is no route %.200s; /api/v1/openapi.json lists them", c.r.URL.Path)
		}))
		r.MethodNotAllowed(a.handle(probes.RoleViewer, func(c *call) error {
			return problem.New(http.StatusMethodNotAllowed, probes.MethodNotAllowed, "%.200s does not take %.20s", c.r.URL.Path, c.r.Method)
		}))
		for _, route := range a.routes() {
			r.Method(route.method, "/v1"+route.path, a.handle(route.role, route.fn))
		}
	})
	return r
}

type route struct {
	method, path string
	role         probes.Role
	fn           func(*call) error
}

func (a *API) routes() []route {
	const viewer, prober, admin, agent = probes.RoleViewer, probes.RoleProber, probes.RoleAdmin, probes.RoleAgent
	return []route{
		{"POST", "/session", anyone, a.signIn},
		{"GET", "/session", viewer, whoAmI},
		{"DELETE", "/session", viewer, a.signOut},
		{"GET", "/session/provider", anyone, a.getProvider},
		{"POST", "/session/provider", anyone, a.startAtProvider},
		{"POST", "/session/codes", viewer, a.handOver},
		{"GET", "/agents", viewer, a.listAgents},
		{"GET", "/services", viewer, a.listServices},
		{"GET", "/processes", viewer, a.listProcesses},
		{"GET", "/builds/{build}/functions", viewer, a.listFunctions},
		{"GET", "/builds/{build}/files", viewer, a.listFiles},
		{"GET", "/builds/{build}/lines", viewer, a.listLines},
		{"GET", "/builds/{build}/variables", viewer, a.listVariables},
		{"GET", "/builds/{build}/source", viewer, a.getSource},
		{"PUT", "/builds/{build}/source", admin, a.putSource},
		{"GET", "/builds/{build}/debug", viewer, a.getDebug},
		{"PUT", "/builds/{build}/debug", admin, a.putDebug},
		{"POST", "/probes", prober, a.createProbe},
		{"GET", "/probes", viewer, a.listProbes},
		{"GET", "/probes/{id}", viewer, a.getProbe},
		{"PATCH", "/probes/{id}", prober, a.patchProbe},
		{"DELETE", "/probes/{id}", prober, a.deleteProbe},
		{"GET", "/probes/{id}/instances", viewer, a.listInstances},
		{"GET", "/probes/{id}/history", viewer, a.listHistory},
		{"GET", "/probes/{id}/snapshots", viewer, a.listSnapshots},
		{"GET", "/probes/{id}/groups", viewer, a.listGroups},
		{"GET", "/probes/{id}/series", viewer, a.getSeries},
		{"GET", "/snapshots", viewer, a.listRelated},
		{"GET", "/snapshots/{id}", viewer, a.getSnapshot},
		{"POST", "/eval", prober, a.eval},
		{"POST", "/goroutines", prober, a.goroutines},
		{"GET", "/stream", viewer, a.stream},
		{"POST", "/tokens", admin, a.createToken},
		{"GET", "/tokens", admin, a.listTokens},
		{"DELETE", "/tokens/{id}", admin, a.deleteToken},
		{"GET", "/audit", admin, a.listAudit},
		{"GET", "/backup", admin, a.backup},
		{"GET", "/metrics", viewer, a.metrics},
		{"GET", "/openapi.json", viewer, a.openAPI},
		{"GET", "/agent/connect", agent, a.agentConnect},
		{"GET", "/agent/debug/{id}", agent, a.agentDebug},
	}
}

func (a *API) handle(role probes.Role, fn func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		c := newCall(w, r, a.memory)
		defer c.release()
		// With replicas, this is what lets a caller read through one what it wrote through another.
		err := a.Store.Sync(c.ctx)
		if err == nil && role != anyone {
			err = a.authorize(c, role)
		}
		if err == nil {
			err = fn(c)
		}
		a.Observe(chi.RouteContext(c.ctx).RoutePattern(), a.finish(c, err), time.Since(start))
	}
}

func (a *API) health(c *call) error { return c.reply(http.StatusOK, map[string]string{"status": "ok"}) }

func (a *API) openAPI(c *call) error {
	document, err := a.OpenAPI()
	if err != nil {
		return err
	}
	return c.replyRaw(http.StatusOK, document)
}
