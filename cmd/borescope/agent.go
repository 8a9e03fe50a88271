//go:build linux

package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/agent"
)

// agentFlags are those that `agent` and `local` share.
type agentFlags struct {
	config  agent.Config
	labels  []string
	metrics string
}

// registerHost adds the flags that apply wherever probes are attached, trace included.
func registerHost(flags *pflag.FlagSet, c *agent.Config) {
	*c = agent.DefaultConfig()
	c.Version, c.Debuginfod = buildVersion(), true
	flags.Float64Var(&c.CPUBudget, "cpu-budget", c.CPUBudget,
		"`percent` of one core that probes may take from each process; 0 never disarms")
	flags.Float64Var(&c.AgentCPUBudget, "agent-cpu-budget", c.AgentCPUBudget,
		"`percent` of one core that borescope itself may spend on snapshots and looks; 0 for no bound")
	flags.StringSliceVar(&c.Redact, "redact", nil, "also redact the values of names that contain this `word` (repeats)")
	flags.StringSliceVar(&c.Forbid, "forbid", nil,
		"refuse probes in this `package`, given by its import path, and those below it (repeats)")
	flags.Var(&displayFlag{templates: &c.Display}, "display",
		"YAML `file` of your own types, each with a template such as '{Cents} {Currency}'")
	flags.StringArrayVar(&c.DebugDirs, "debug-dir", nil, "`folder` to search for the debug files of stripped builds (repeats)")
	flags.BoolVar(&c.PerfEvents, "perf-events", false, "attach through perf events, as on kernels without a working uprobe_multi")
}

func (f *agentFlags) register(flags *pflag.FlagSet) {
	c := &f.config
	registerHost(flags, c)
	flags.StringArrayVar(&c.Select, "select", nil,
		"a `selector` of the processes that may be probed: pid=N, exe=GLOB, cgroup=GLOB, namespace=GLOB or all (repeats)")
	flags.BoolVar(&c.Kubernetes, "kubernetes", false,
		"name processes by their pods, asking the API server of KUBECONFIG or of the agent's own pod")
	flags.StringVar(&c.KubernetesNode, "kubernetes-node", "", "this host's `name` as a Kubernetes node (default: --name)")
	flags.StringVar(&c.Name, "name", c.Name, "this host's `name`, unique in the fleet")
	flags.StringArrayVar(&f.labels, "label", nil, "a `KEY=VALUE` by which probes can target this host (repeats)")
	flags.Float64Var(&c.MaxCPUBudget, "max-cpu-budget", c.MaxCPUBudget,
		"`percent` of one core that a process's probes may raise their budget to")
	flags.Float64Var(&c.HostCPUBudget, "host-cpu-budget", c.HostCPUBudget,
		"`percent` of one core that probes may take from all processes together")
	flags.Var((*byteSize)(&c.SpoolBytes), "spool-bytes", "how much to keep on disk of snapshots that await the server")
	flags.Var((*byteSize)(&c.SendRate), "send-rate", "how much to send of snapshots in a second, at most")
	flags.DurationVar(&c.DetachAfter, "detach-after", c.DetachAfter, "detach every probe after this long without a server")
	flags.StringVar(&f.metrics, "agent-metrics", "", "`address` at which to serve the agent's Prometheus /metrics")
}

func (f *agentFlags) check() (err error) {
	if f.config.Labels, err = parseLabels("--label", f.labels); err != nil {
		return err
	}
	for i, server := range f.config.Servers {
		f.config.Servers[i] = strings.TrimSpace(server)
	}
	if err := f.config.Check(); err != nil {
		return usageError{err}
	}
	return nil
}

// run runs an agent, with its metrics, until ctx ends.
func (f *agentFlags) run(ctx context.Context, a *agent.Agent, pids ...int) error {
	if f.metrics != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.metrics)
		if err != nil {
			return err
		}
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", a.Metrics())
		server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
		defer server.Close()
		slog.Info("serving metrics", "metrics", "http://"+listener.Addr().String()+"/metrics")
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				slog.Error("metrics are no longer served", "error", err)
			}
		}()
	}
	return a.Run(ctx, pids...)
}

func agentCommand() *cobra.Command {
	var f agentFlags
	var ca string
	cmd := &cobra.Command{
		Use:   "agent --server URL --select SELECTOR",
		Short: "Run probes on this host, for a server",
		Long: `The agent finds the Go processes that --select names, and attaches the probes
that the server asks for. It neither reports nor touches any other process.

It reads its token from BORESCOPE_AGENT_TOKEN, and needs root or the
capabilities CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.`,
		Example: `  borescope agent --server https://borescope.internal:7070 --select 'exe=/opt/shop/*'
  borescope agent --server https://a:7070 --server https://b:7070 --select cgroup=shop.service --label zone=eu`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(); err != nil {
				return err
			}
			if f.config.Token = tokenFromEnv("BORESCOPE_AGENT_TOKEN"); f.config.Token == "" {
				return usagef("set BORESCOPE_AGENT_TOKEN to a token with the agent role")
			}
			var err error
			if f.config.TLS, err = trustCA(ca); err != nil {
				return err
			}
			limitAgentMemory()
			wakeLess()
			a, err := agent.New(f.config)
			if err != nil {
				return err
			}
			defer a.Close()
			return f.run(cmd.Context(), a)
		},
	}
	flags := cmd.Flags()
	f.register(flags)
	flags.StringArrayVar(&f.config.Servers, "server", []string{"http://127.0.0.1:7070"}, "a server's `URL` (repeats, for failover)")
	flags.StringVar(&f.config.Data, "data", "/var/lib/borescope-agent", "`folder` for the spool, the agent's identity and debug info")
	flags.StringVar(&ca, "tls-ca", "", "trust the certificates in this PEM `file` in place of the system's")
	flags.BoolVar(&f.config.InsecureHTTP, "insecure-http", false, "allow clear text to a server that is not on loopback")
	_ = cmd.MarkFlagRequired("select")
	return cmd
}

// agentMemory is where the collector starts to work harder. With the kernel's maps it is within the manifests' limit.
const agentMemory = 384 << 20

func limitAgentMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(agentMemory)
	}
}
