package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func probeListCommand(server *clientFlags) *cobra.Command {
	var service, state string
	var quiet bool
	states := []string{"pending", "active", "paused", "done", "expired", "failed"}
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List probes, newest first",
		Example: "  borescope probe list --service shop --state active",
		Args:    noArgs,
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			query := url.Values{"service": {strings.TrimSpace(service)}, "state": {strings.ToLower(strings.TrimSpace(state))}}
			if state != "" && !slices.Contains(states, query.Get("state")) {
				return usagef("--state is one of %s", strings.Join(states, ", "))
			}
			all, err := client.List[probes.Probe](cmd.Context(), c, "/probes", query, 0)
			switch {
			case err != nil:
				return err
			case server.json:
				return printJSON(cmd.OutOrStdout(), all)
			case len(all) == 0:
				cmd.PrintErrln("There are no such probes.")
				return nil
			}
			return render.Table(cmd.OutOrStdout(), probeRows(all, quiet))
		}),
	}
	cmd.Flags().StringVar(&service, "service", "", "only those that target this `service`")
	cmd.Flags().StringVar(&state, "state", "", "only those in this `state`: "+strings.Join(states, ", "))
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only IDs")
	completeWith(cmd, "state", states...)
	_ = cmd.RegisterFlagCompletionFunc("service", server.completing(serviceNames))
	return cmd
}

func probeRows(all []probes.Probe, quiet bool) (rows [][]string) {
	if !quiet {
		rows = append(rows, []string{"ID", "STATE", "TARGET", "PLACE", "HITS", "STORED", "EXPIRES", "WHEN"})
	}
	for _, p := range all {
		stored := strconv.FormatUint(p.Counts.Stored, 10)
		if p.Removed > 0 {
			stored += fmt.Sprintf(" (%d removed)", p.Removed)
		}
		row := []string{
			p.ID, string(p.State), render.Target(p.Target), render.Place(&p.Spec),
			strconv.FormatUint(p.Counts.Hits, 10), stored, humanize.Time(p.ExpiresAt), cmp.Or(p.When, "-"),
		}
		if quiet {
			row = row[:1]
		}
		rows = append(rows, row)
	}
	return rows
}

func probeShowCommand(server *clientFlags) *cobra.Command {
	var skipped bool
	cmd := &cobra.Command{
		Use:               "show ID",
		Aliases:           []string{"get"},
		Short:             "Show a probe, what became of its hits, and why",
		Example:           "  borescope probe show k3xw\n  borescope probe show k3xw --json > probe.json",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			p, err := findProbe(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			if server.json {
				return printJSON(cmd.OutOrStdout(), p)
			}
			if skipped {
				return showSkipped(cmd.OutOrStdout(), p.Skipped)
			}
			instances, err := c.Instances(cmd.Context(), p.ID)
			if err != nil {
				return err
			}
			if err := showProbe(cmd.OutOrStdout(), &p, instances, c.Server()); err != nil || p.Metric == nil {
				return err
			}
			return showSeries(cmd, c, p.ID)
		}),
	}
	cmd.Flags().BoolVar(&skipped, "skipped", false, "list the functions that its pattern leaves out, and why")
	return cmd
}

func showSkipped(w io.Writer, all []probes.Skipped) error {
	rows := [][]string{{"CODE", "FUNCTION", "WHY"}}
	for _, skipped := range all {
		rows = append(rows, []string{string(skipped.Code), skipped.Function, skipped.Reason})
	}
	return render.Table(w, rows)
}

func showSeries(cmd *cobra.Command, c *client.Client, id string) error {
	var totals probes.Aggregate
	route := "/probes/" + url.PathEscape(id) + "/series"
	if err := c.Do(cmd.Context(), http.MethodGet, route, nil, &totals); err != nil || len(totals.Items) == 0 {
		return err
	}
	heading := "\n"
	if totals.Coverage < 1 {
		heading += fmt.Sprintf("Sampled: the probe was armed %.4g%% of the time, and there were %s.\n",
			100*totals.Coverage, render.Calls(totals.Calls))
	}
	if totals.CutShort > 0 {
		heading += fmt.Sprintf("Cut short: %s may have taken longer than is counted here.\n", render.Count(totals.CutShort, "call"))
	}
	_, _ = io.WriteString(cmd.OutOrStdout(), heading) // the table reports it
	return render.Table(cmd.OutOrStdout(), render.Series(&totals))
}

func showProbe(w io.Writer, p *probes.Probe, instances []probes.Instance, server string) error {
	var rows [][]string
	row := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				rows = append(rows, []string{name, value})
			}
		}
	}
	place := cmp.Or(p.Function, render.Place(&p.Spec))
	if p.File != "" {
		place = fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	row("probe", fmt.Sprintf("%s, revision %d, added by %s %s", p.ID, p.Revision, p.Owner, humanize.Time(p.CreatedAt)))
	row("link", server+"/probes/"+p.ID)
	row("target", render.Target(p.Target))
	row("place", place)
	row("at", string(p.At))
	row("when", p.When)
	row("watch", p.Watch...)
	row("log", p.Log)
	kept := "stored"
	if r := p.Record; r != nil {
		row("record", fmt.Sprintf("lines: %t, calls: %d", r.Lines, r.Calls))
	}
	if p.Within != nil {
		row("within", p.Within.Function)
		row("within when", p.Within.When)
	}
	if p.Metric != nil {
		kept = "counted"
		row("metric", p.Metric.Name)
		row("value", p.Metric.Value)
		row("by", p.Metric.By)
	}
	for _, code := range p.Allow {
		row("allow", string(code))
	}
	row("limits", limitsText(p.Limits))
	row("expires", p.ExpiresAt.Local().Format(time.DateTime)+", "+humanize.Time(p.ExpiresAt))
	row("state", string(p.State))
	row("counts", render.Counts(&p.Status, kept))
	if p.Revision > 1 {
		row("since edit", render.Counts(&probes.Status{Counts: p.RevisionCounts, Coverage: 1}, kept))
	}
	row("cost", time.Duration(p.CPUSeconds*float64(time.Second)).Round(time.Microsecond).String()+" of its targets' time so far")
	for _, warning := range p.Warnings {
		row("warning", "when it was last checked, "+warning.Reason) // builds come and go
	}
	if row("skipped", render.Skipped(p)...); len(p.Skipped) > len(p.SkippedCounts) {
		row("skipped", "borescope probe show "+p.ID+" --skipped lists them")
	}
	for _, in := range instances {
		text := fmt.Sprintf("%d on %s: %s", in.PID, in.Host, in.State)
		if in.Pod != "" {
			text = in.Namespace + "/" + in.Pod + ", " + text
		}
		if in.State == probes.Active && !in.Armed {
			text += ", resting"
		}
		row("process", strings.TrimSuffix(text+": "+in.Reason, ": "))
	}
	row("why", render.Why(p))
	return render.Table(w, rows)
}

func limitsText(l probes.Limits) string {
	text := fmt.Sprintf("rate %g, burst %d, snapshots %d, depth %d, items %d, string %d",
		l.Rate, l.Burst, l.Snapshots, l.Depth, l.Items, l.String)
	for i, value := range []float64{l.CPUBudget, float64(l.Instances), l.FleetRate} {
		if value != 0 {
			text += fmt.Sprintf(", %s %g", []string{"cpu-budget", "instances", "fleet-rate"}[i], value)
		}
	}
	return text
}
