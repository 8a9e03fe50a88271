//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/agent"
)

type localFlags struct {
	server serverFlags
	agent  agentFlags
	data   string
}

func (f *localFlags) register(flags *pflag.FlagSet) {
	f.server.register(flags)
	f.agent.register(flags)
	flags.StringVar(&f.data, "data", "/var/lib/borescope-local", "`folder` for probes, snapshots and tokens")
}

func localCommand() *cobra.Command {
	var f localFlags
	cmd := &cobra.Command{
		Use:   "local [--select SELECTOR] [-- PROGRAM ARGS...]",
		Short: "Run a server and an agent in one process",
		Long: `Local runs a server and this host's agent together, and prints a link to the
dashboard. A program after -- is started, as the user who ran sudo, and selected.
If it ends, its snapshots can still be read until you stop borescope.`,
		Example: `  sudo borescope local -- ./shop --port 8080
  sudo borescope local --select exe=shop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return runLocal(cmd, &f, exec.Command(args[0], args[1:]...)) //nolint:noctx // runLocal ends it gently
			}
			if len(f.agent.config.Select) == 0 {
				return usagef("name the processes to probe with --select, or a program to start after --")
			}
			return runLocal(cmd, &f, nil)
		},
	}
	cmd.Flags().SetInterspersed(false)
	f.register(cmd.Flags())
	return cmd
}

// runLocal runs a server, an agent and, unless it is nil, a program that has not been started.
func runLocal(cmd *cobra.Command, f *localFlags, program *exec.Cmd) (err error) {
	if err := f.agent.check(); err != nil {
		return err
	}
	var started atomic.Pointer[agent.Agent]
	f.server.localSource = func(ctx context.Context, build, file string) ([]byte, error) {
		if a := started.Load(); a != nil {
			return a.Source(ctx, build, file)
		}
		return nil, errors.New("the agent is still starting")
	}
	// The server outlives the agent, to take its last snapshots.
	serverCtx, stopServer := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer stopServer()
	server, err := f.server.start(serverCtx, f.data)
	if errors.Is(err, fs.ErrPermission) {
		// Whoever forgot sudo should hear that, and not about a folder.
		_, _, unprivileged := f.agent.config.TryKernel()
		return cmp.Or(unprivileged, err)
	} else if err != nil {
		return err
	}
	ctx, stopAgent := context.WithCancel(cmd.Context())
	served := make(chan error, 1)
	go func() {
		defer stopAgent()
		served <- server.wait()
	}()
	defer func() {
		stopServer()
		err = errors.Join(err, <-served)
	}()

	config := f.agent.config
	config.Servers, config.Token, config.TLS = []string{server.url}, server.agentToken, server.tls
	config.InsecureHTTP = true // the server has judged its own address
	config.Data = filepath.Join(f.data, "agent")
	config.Source = f.server.source
	a, err := agent.New(config)
	if err != nil {
		return err
	}
	defer a.Close()
	started.Store(a)
	var pids []int
	if program != nil {
		stop, err := startProgram(ctx, program)
		if err != nil {
			return err
		}
		defer stop()
		pids = append(pids, program.Process.Pid)
	}
	server.announce(cmd.ErrOrStderr())
	return f.agent.run(ctx, a, pids...)
}
