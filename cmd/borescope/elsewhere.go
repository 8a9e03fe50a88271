//go:build !linux

package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// On macOS and Windows, these stand in for what attaches probes or reads /proc.

func traceCommand() *cobra.Command { return needsLinux("trace", "Print one probe's snapshots") }
func localCommand() *cobra.Command { return needsLinux("local", "Run a server and an agent") }
func demoCommand() *cobra.Command  { return needsLinux("demo", "Try borescope on a small shop") }
func agentCommand() *cobra.Command { return needsLinux("agent", "Run probes on this host") }

const useLinux = `Run it on the Linux host or virtual machine where the program runs.
From here, ps, probe and tail reach such hosts through --server.`

func needsLinux(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Short:              short + " (needs Linux)",
		DisableFlagParsing: true, // so that every command line gets the same answer
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("%s attaches probes, which needs Linux, and this is %s.\n%s", name, runtime.GOOS, useLinux)
		},
	}
}

func (f *findings) checkHost(bool) {
	f.warn("kernel", "this is "+runtime.GOOS+", which can run the server and its clients, but no probes",
		"To check a host for probes, run borescope doctor on it.")
}

func (f *findings) checkProcess(int) {
	f.fail("process", "only a process on Linux can be probed", useLinux)
}

func wakeLess() {}
