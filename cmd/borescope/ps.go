package main

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func psCommand() *cobra.Command {
	var f clientFlags
	var target probes.Target
	var choice targetFlags
	cmd := &cobra.Command{
		Use:     "ps",
		Short:   "List the processes that a server can probe",
		Example: "  borescope ps --service shop\n  borescope ps --namespace staging --pod-label track=canary",
		Args:    noArgs,
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if err := choice.complete(); err != nil {
				return err
			}
			all, err := client.List[probes.Process](cmd.Context(), c, "/processes", targetQuery(&target), 0)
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
				cmd.PrintErrf("No such process is selected, by the %s that this token sees.\n",
					render.Count(connected(agents), "connected agent"))
				return nil
			}
			return render.Table(cmd.OutOrStdout(), processRows(all))
		}),
	}
	f.register(cmd.Flags())
	choice.register(cmd, &target)
	_ = cmd.RegisterFlagCompletionFunc("service", f.completing(serviceNames))
	return cmd
}

func targetQuery(t *probes.Target) url.Values {
	query := url.Values{
		"service": {t.Service}, "host": {t.Host}, "build": {t.Build},
		"namespace": {t.Namespace}, "workload": {t.Workload}, "pod": {t.Pod},
	}
	if t.PID != 0 {
		query.Set("pid", strconv.Itoa(t.PID))
	}
	for name, labels := range map[string]map[string]string{"label": t.Labels, "pod_label": t.PodLabels} {
		for key, value := range labels {
			query.Add(name, key+"="+value)
		}
	}
	return query
}

// processRows has columns for Kubernetes if any process is in a pod that is known.
func processRows(all []probes.Process) [][]string {
	inPods := slices.ContainsFunc(all, func(p probes.Process) bool { return p.Pod != "" })
	rows := [][]string{{"SERVICE", "HOST", "PID", "GO", "DEBUG INFO", "BUILD"}}
	if inPods {
		rows[0] = append(rows[0], "NAMESPACE", "WORKLOAD", "POD", "CONTAINER")
	}
	for _, p := range all {
		debugInfo := "stripped"
		if p.DebugInfo {
			debugInfo = "yes"
		}
		row := []string{cmp.Or(p.Service, "-"), p.Host, strconv.Itoa(p.PID), p.GoVersion, debugInfo, p.Build[:min(len(p.Build), 12)]}
		if inPods {
			row = append(row, cmp.Or(p.Namespace, "-"), cmp.Or(p.Workload, "-"), cmp.Or(p.Pod, "-"), cmp.Or(p.Container, "-"))
		}
		rows = append(rows, row)
	}
	return rows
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
