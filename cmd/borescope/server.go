package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/server"
	"github.com/borescope/borescope/store"
)

// storeFile is the store's name in the data folder.
const storeFile = "borescope.db"

func serverCommand() *cobra.Command {
	var flags serverFlags
	var data string
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Serve the API and the dashboard, and take agents' connections",
		Long: `Serve the REST API and the dashboard, and take agents' connections. It needs no privileges.

BORESCOPE_TOKEN sets the first admin token, and BORESCOPE_AGENT_TOKEN the first
for agents. Those that are unset are made, and saved in the data folder.`,
		Example: `  borescope server --source ~/src/shop
  borescope server --listen :7070 --tls-cert cert.pem --tls-key key.pem --data /var/lib/borescope
  borescope server --nats nats://n1:4222,nats://n2:4222,nats://n3:4222`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if data == "" {
				return usagef("there is no home folder to keep data in; name one with --data")
			}
			flags.otlpEnv = os.Getenv
			wakeLess()
			run, err := flags.start(cmd.Context(), data)
			if err != nil {
				return err
			}
			// A link is a credential. Whoever set the token has no need of one in the log.
			if tokenFromEnv("BORESCOPE_TOKEN") == "" {
				cmd.PrintErrf("The admin token is in %s\n", filepath.Join(data, "admin.token"))
				run.announce(cmd.ErrOrStderr())
			}
			return run.wait()
		},
	}
	flags.register(cmd.Flags())
	flags.oidc.register(cmd.Flags())
	cmd.Flags().StringVar(&data, "data", defaultServerData(), "`folder` for the store and the first tokens")
	cmd.AddCommand(copyCommand())
	return cmd
}

func defaultServerData() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "borescope", "server")
}

// serverFlags are the server's flags, but for --data.
type serverFlags struct {
	listen          string
	tlsCert, tlsKey string
	insecure        bool
	source          []string
	retainFor       time.Duration
	retainBytes     byteSize
	requestRate     float64
	nats            store.NATS
	oidc            oidcFlags

	// Under local, OpenTelemetry's variables may be meant for the program, so they alone start no export.
	otlpEndpoint string
	otlpEnv      func(string) string

	embedded    map[string]fs.FS // source, by import path
	localSource func(ctx context.Context, build, file string) ([]byte, error)
}

func (f *serverFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7070", "`address` to listen on")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "certificate chain, as a PEM `file`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "its private key, as a PEM `file`")
	flags.BoolVar(&f.insecure, "insecure-http", false, "allow clear text beyond loopback, as behind a proxy that does TLS")
	registerSource(flags, &f.source)
	flags.DurationVar(&f.retainFor, "retain-for", server.DefaultRetainFor, "how long to keep snapshots")
	f.retainBytes = server.DefaultRetainBytes
	flags.Var(&f.retainBytes, "retain-bytes", "how much to keep of snapshots; the probes that hold most lose their oldest")
	flags.Float64Var(&f.requestRate, "request-rate", server.DefaultRequestRate, "API requests a second for each token")
	flags.StringVar(&f.otlpEndpoint, "otlp-endpoint", "",
		"export snapshots to the OTLP/HTTP collector at this `URL`, such as http://localhost:4318")
	registerNATS(flags, &f.nats)
}

func registerNATS(flags *pflag.FlagSet, n *store.NATS) {
	flags.StringVar(&n.URL, "nats", "", "keep everything in the NATS JetStream at this `URL`, or at several with commas")
	flags.StringVar(&n.Credentials, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&n.CA, "nats-ca", "", "trust the certificates in this PEM `file` for NATS")
	flags.StringVar(&n.Cert, "nats-cert", "", "client certificate for NATS, as a PEM `file`")
	flags.StringVar(&n.Key, "nats-key", "", "its private key, as a PEM `file`")
	flags.IntVar(&n.Replicas, "nats-replicas", 0, "`copies` that JetStream keeps (default: as they are, or 3 in a new cluster)")
	flags.Var((*byteSize)(&n.MaxBytes), "nats-max-bytes",
		"how much to reserve, if the account requires max_bytes (default: three times --retain-bytes, and at least 6GiB)")
}

// runningServer is a server in this process.
type runningServer struct {
	url                    string
	adminToken, agentToken string
	signInLink             string
	tls                    *tls.Config // for a client that is to trust it; nil without TLS

	// wait returns once the context has ended and the server has stopped.
	wait func() error
}

func (r *runningServer) announce(w io.Writer) {
	_, _ = fmt.Fprintf(w, "\nSign in with this link, which works once:\n\n    %s\n\n", r.signInLink)
}

// start runs a server until ctx ends.
func (f *serverFlags) start(ctx context.Context, data string) (_ *runningServer, err error) {
	if f.retainFor <= 0 || f.retainBytes <= 0 || !(f.requestRate > 0 && f.requestRate <= 1e9) {
		return nil, usagef("--retain-for, --retain-bytes and --request-rate must be above zero")
	}
	if f.nats.URL == "" && f.nats != (store.NATS{}) {
		return nil, usagef("the --nats-… flags need --nats; without it this server would keep a store of its own")
	}
	if f.otlpEndpoint != "" {
		f.otlpEnv = os.Getenv
	}
	oidc, err := f.oidc.settings()
	if err != nil {
		return nil, err
	}
	run := &runningServer{}
	var listener net.Listener
	if listener, run.url, run.tls, err = f.bind(ctx); err != nil {
		return nil, err
	}
	db, err := f.openStore(ctx, data)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	srv, err := server.New(ctx, server.Config{
		Store: db, Data: data, AdminToken: tokenFromEnv("BORESCOPE_TOKEN"), AgentToken: tokenFromEnv("BORESCOPE_AGENT_TOKEN"),
		Source: f.source, EmbeddedSource: f.embedded, LocalSource: f.localSource, OIDC: oidc,
		RetainFor: f.retainFor, RetainBytes: int64(f.retainBytes), RequestRate: f.requestRate,
		OTLPEndpoint: f.otlpEndpoint, OTLPEnv: f.otlpEnv,
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close(), db.Close())
	}
	run.adminToken, run.agentToken = srv.Tokens()
	run.signInLink = srv.SignInLink(run.url)
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(srv.Serve(ctx, listener), db.Close()) }()
	run.wait = sync.OnceValue(func() error { return <-stopped })
	slog.Info("listening", "url", run.url)
	return run, nil
}

func (f *serverFlags) openStore(ctx context.Context, data string) (store.Store, error) {
	if err := os.MkdirAll(data, 0o700); err != nil {
		return nil, err
	}
	if f.nats.URL != "" {
		f.nats.MaxBytes = cmp.Or(f.nats.MaxBytes, max(store.DefaultNATSBytes, 3*int64(f.retainBytes)))
		return store.OpenNATS(ctx, f.nats)
	}
	return store.Open(filepath.Join(data, storeFile))
}
