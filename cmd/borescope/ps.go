package main

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func psCommand() *cobra.Command {
	var f clientFlags
	var service, host string
	cmd := &cobra.Command{
		Use:     "ps",
		Short:   "List the processes that a server can probe",
		Example: "  borescope ps --service shop",
		Args:    noArgs,
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			query := url.Values{"service": {strings.TrimSpace(service)}, "host": {strings.TrimSpace(host)}}
			all, err := client.List[probes.Process](cmd.Context(), c, "/processes", query, 0)
			if err != nil {
				return err
			}
			agents, err := client.List[probes.Agent](cmd.Context(), c, "/agents", nil, 0)
			if err != nil {
				return err
			}
			for _, trouble := range agentTroubles(agents) {
				cmd.PrintErrln("warning:", printable(trouble))
			}
			switch {
			case f.json:
				return printJSON(cmd.OutOrStdout(), all)
			case len(all) == 0:
				cmd.PrintErrf("No such process is selected, by the %s that this token sees.\n", render.Count(connected(agents), "connected agent"))
				return nil
			}
			rows := [][]string{{"SERVICE", "HOST", "PID", "GO", "DEBUG INFO", "BUILD"}}
			for _, p := range all {
				debugInfo := map[bool]string{true: "yes", false: "stripped"}[p.DebugInfo]
				rows = append(rows, []string{p.Service, p.Host, strconv.Itoa(p.PID), p.GoVersion, debugInfo, p.Build[:min(len(p.Build), 12)]})
			}
			return render.Table(cmd.OutOrStdout(), rows)
		}),
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&service, "service", "", "only those of this `service`")
	cmd.Flags().StringVar(&host, "host", "", "only those on the host of this `name`")
	_ = cmd.RegisterFlagCompletionFunc("service", f.completing(serviceNames))
	return cmd
}

// agentTroubles says why a selected process may be missing from the list.
func agentTroubles(agents []probes.Agent) (troubles []string) {
	var gone []probes.Agent
	for _, a := range agents {
		if !a.Connected {
			gone = append(gone, a)
		}
		if a.Problem != "" {
			troubles = append(troubles, a.Name+": "+a.Problem)
		}
		if a.Indexing > 0 {
			troubles = append(troubles, a.Name+" is still reading "+render.Count(a.Indexing, "executable"))
		}
		for _, p := range a.Unprobeable {
			if p.Unavailable != nil && !a.NeedsUpgrade { // its problem says so once
				troubles = append(troubles, a.Name+": process "+strconv.Itoa(p.PID)+" cannot be probed: "+p.Unavailable.Reason)
			}
		}
	}
	if len(gone) > 0 {
		last := slices.MaxFunc(gone, func(a, b probes.Agent) int { return a.LastSeen.Compare(b.LastSeen) })
		trouble := last.Name + " is not connected, and was last seen " + humanize.Time(last.LastSeen)
		if len(gone) > 1 {
			trouble += "; " + render.Count(len(gone)-1, "other agent") + " went before it, within a day"
		}
		troubles = append(troubles, trouble)
	}
	return troubles
}

func connected(agents []probes.Agent) (n int) {
	for _, a := range agents {
		if a.Connected {
			n++
		}
	}
	return n
}
