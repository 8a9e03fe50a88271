package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// A finding is the outcome of one check.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, warning or failed
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
}

type findings []finding

func (f *findings) ok(check, detail string) { *f = append(*f, finding{check, "ok", detail, ""}) }

func (f *findings) warn(check, detail, mend string) {
	*f = append(*f, finding{check, "warning", detail, mend})
}

func (f *findings) fail(check, detail, mend string) {
	*f = append(*f, finding{check, "failed", detail, mend})
}

func doctorCommand() *cobra.Command {
	var server clientFlags
	var color colorFlag
	var perfEvents bool
	var pid int
	cmd := &cobra.Command{
		Use:   "doctor [--pid PID] [--server URL]",
		Short: "Check this host, a process or a server, and say how to mend what fails",
		Long: `Doctor checks the kernel and its own privileges by probing itself, so run it as
the agent would run. With --pid it also checks that process, which it only
reads; with --server, the connection, the token and the agents.
It exits with 1 if a check fails, and not for a warning.`,
		Example: `  sudo borescope doctor --pid 4121
  borescope doctor --server https://borescope.internal:7070`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("pid") && pid <= 0 {
				return usagef("--pid is a number from 1")
			}
			var found findings
			found.ok("borescope", buildVersion())
			found.checkHost(perfEvents)
			if pid > 0 {
				found.checkProcess(pid)
			}
			if cmd.Flags().Changed("server") {
				found.checkServer(cmd.Context(), &server)
			}
			return found.report(cmd.OutOrStdout(), color.style(cmd.OutOrStdout()), server.json)
		},
	}
	cmd.Flags().IntVar(&pid, "pid", 0, "also check this process")
	cmd.Flags().BoolVar(&perfEvents, "perf-events", false, "check attaching through perf events")
	server.register(cmd.Flags())
	cmd.Flags().Lookup("server").DefValue = "" // none is checked unless it is named
	color.register(cmd)
	return cmd
}

func (f findings) report(w io.Writer, style render.Style, json bool) (err error) {
	var b strings.Builder
	var failed []string
	for _, found := range f {
		hue := map[string]render.Hue{"ok": render.Green, "warning": render.Yellow, "failed": render.Red}[found.Status]
		fmt.Fprintf(&b, "%s %-11s %s\n", style.Paint(hue, fmt.Sprintf("%-7s", found.Status)), found.Check, printable(found.Detail))
		for line := range strings.Lines(found.Mend) {
			fmt.Fprintf(&b, "%20s%s\n", "", style.Paint(render.Bold, strings.TrimSuffix(line, "\n")))
		}
		if found.Status == "failed" {
			failed = append(failed, found.Check)
		}
	}
	if json {
		err = printJSON(w, f)
	} else {
		_, err = io.WriteString(w, b.String())
	}
	if len(failed) > 0 {
		return errors.New("these checks failed: " + strings.Join(failed, ", "))
	}
	return err
}

func (f *findings) checkServer(ctx context.Context, server *clientFlags) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var caller probes.Caller
	var agents []probes.Agent
	c, err := server.connect()
	if err == nil {
		err = c.Do(ctx, http.MethodGet, "/session", nil, &caller)
	}
	if err == nil {
		agents, err = client.List[probes.Agent](ctx, c, "/agents", nil, 0)
	}
	switch {
	case hasStatus(err, http.StatusUnauthorized) || hasStatus(err, http.StatusForbidden):
		f.fail("server", err.Error(),
			"Run borescope login, or set BORESCOPE_TOKEN to a viewer's, a prober's or an admin's token of this server.")
		return
	case err != nil:
		detail, mend, _ := strings.Cut(server.explain(err).Error(), "\n")
		f.fail("server", detail, mend)
		return
	}
	f.ok("server", fmt.Sprintf("%s knows the token as %s, with the %s role", c.Server(), caller.Name, caller.Role))
	const mend = "Run borescope agent on each host, and read its log if it does not appear."
	switch n := connected(agents); {
	case n > 0:
		f.ok("agents", render.Count(n, "agent")+" connected")
	case len(caller.Services)+len(caller.Namespaces) > 0:
		f.warn("agents", "no connected agent runs a service that this token sees: "+scope(caller.Services, caller.Namespaces), mend)
	default:
		f.warn("agents", "none is connected", mend)
	}
	for _, trouble := range agentTroubles(agents) {
		f.warn("agents", trouble, "Run borescope doctor on that host.")
	}
}
