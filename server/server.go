// Package server is borescope's server: the REST API, the dashboard and the
// agents' endpoint, over a store.
package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/api"
	"github.com/borescope/borescope/server/internal/builds"
	"github.com/borescope/borescope/server/internal/export"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/registry"
	"github.com/borescope/borescope/server/internal/validate"
	"github.com/borescope/borescope/store"
	"github.com/borescope/borescope/web"
)

// What a Config's zero values mean.
const (
	DefaultRetainFor   = 7 * 24 * time.Hour
	DefaultRetainBytes = 2 << 30
	DefaultRequestRate = 200
)

// Config needs only Store and Data.
type Config struct {
	Store store.Store // the caller closes it, after Serve has returned

	// A first token that is empty is made, and kept in a file in the folder Data.
	AdminToken, AgentToken string
	Data                   string

	OIDC OIDC

	Source         []string         // folders to look for source in
	EmbeddedSource map[string]fs.FS // source by import path
	// LocalSource, if set, is asked for the files that the server cannot prove. It is an agent's method Source.
	LocalSource func(ctx context.Context, build, file string) ([]byte, error)

	RetainFor   time.Duration // snapshots
	RetainBytes int64
	RequestRate float64 // a second, for each token

	// Snapshots are exported to the OTLP/HTTP collector at this base URL, or else
	// to the one that OpenTelemetry's variables name, if OTLPEnv is set to read them.
	OTLPEndpoint string
	OTLPEnv      func(name string) string

	Log *slog.Logger
}

// Server is made by New and runs in Serve.
type Server struct {
	config Config
	api    *api.API
	export *export.Exporter
}

// New loads what the store holds.
func New(ctx context.Context, config Config) (*Server, error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	config.RetainFor = cmp.Or(config.RetainFor, DefaultRetainFor)
	config.RetainBytes = cmp.Or(config.RetainBytes, DefaultRetainBytes)
	if err := config.OIDC.Check(); err != nil {
		return nil, err
	}
	roots := source.Installed(config.Source)
	roots.Embedded = config.EmbeddedSource
	finder, err := source.New(roots)
	if err != nil {
		return nil, err
	}
	metrics := prometheus.NewRegistry()
	exporter, err := export.New(export.Settings{Endpoint: config.OTLPEndpoint, Getenv: config.OTLPEnv}, config.Log, metrics)
	if err != nil {
		return nil, err
	}
	m := mirror.New(config.Store, config.Log)
	a := &api.API{
		Store: config.Store, Log: config.Log, Fleet: fleet.New(m),
		Access: access.New(m, config.OIDC.people()), Provider: config.OIDC.provider(),
		Dashboard: web.Handler(), OpenAPI: sync.OnceValues(openAPI), Rate: cmp.Or(config.RequestRate, DefaultRequestRate),
	}
	a.Registry = registry.New(m, a.Fleet)
	a.Hub = &hub.Hub{Store: a.Store, Log: a.Log, Access: a.Access, Fleet: a.Fleet, Registry: a.Registry, OnStored: exporter.Offer}
	a.Registry.OnDesired = a.Hub.Resend
	a.Builds = builds.New(m, a.Fleet, a.Hub, builds.SourceLookup{Finder: finder, Agent: config.LocalSource})
	a.Hub.Source = a.Builds.SourceToPlan
	a.Validator = &validate.Validator{Fleet: a.Fleet, Builds: a.Builds, Hub: a.Hub}
	instrument(a, metrics)
	if err := m.Load(ctx); err != nil {
		return nil, err
	}
	s := &Server{config: config, api: a, export: exporter}
	if s.config.AdminToken, err = s.firstToken(ctx, probes.RoleAdmin, config.AdminToken); err != nil {
		return nil, err
	}
	if s.config.AgentToken, err = s.firstToken(ctx, probes.RoleAgent, config.AgentToken); err != nil {
		return nil, err
	}
	if peers := a.Store.Peers(); peers != nil {
		err = peers.Answer(a.Hub.Answer)
	}
	return s, err
}

// Tokens returns the first tokens, whether they were given or made.
func (s *Server) Tokens() (admin, agent string) { return s.config.AdminToken, s.config.AgentToken }

// SignInLink returns a link that signs one browser in as the first admin, given the server's URL.
func (s *Server) SignInLink(url string) string {
	// A fragment is never sent, so neither a log nor a link's preview can use it up.
	return url + "/#code=" + s.api.Access.NewCode(s.config.AdminToken)
}

// drainTime is how long requests in progress get to finish.
const drainTime = 5 * time.Second

var errStopping = errors.New("the server is stopping")

// Serve answers on l, which may be a TLS listener, until ctx ends. It then
// lets requests finish, tells agents and streams, and returns nil. Call it once.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	a := s.api
	sockets, closeSockets := context.WithCancelCause(context.WithoutCancel(ctx))
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	a.Sockets = sockets
	var workers sync.WaitGroup
	for _, run := range []func(context.Context){
		a.Fleet.Run, a.Fleet.Remember, a.Registry.Run, a.Builds.Run, s.trim, s.sweep, s.export.Run, s.checkProvider,
		func(ctx context.Context) { a.Validator.Resolve(ctx, a.Registry) },
	} {
		workers.Go(func() { run(work) })
	}
	h := &http.Server{
		Handler: a.Handler(), ConnState: api.LimitConnections(), ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		MaxHeaderBytes: 32 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(l) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(work, drainTime)
	defer cancel()
	if h.Shutdown(drain) != nil {
		_ = h.Close()
	}
	closeSockets(errStopping)
	a.Wait()
	stopWork()
	workers.Wait()
	return err
}
