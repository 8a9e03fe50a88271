package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// idLength is that of a probe's whole ID.
const idLength = 12

func auditCommand() *cobra.Command {
	var f clientFlags
	var probe, actor, action, since string
	var count int
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who did what, newest first",
		Example: `  borescope audit --since 24h
  borescope audit --probe $id --action snapshots   # who read it
  borescope audit --actor ann@example.com --count 0 --json`,
		Args: noArgs,
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if count < 0 {
				return usagef("--count must be 0, for all, or more")
			}
			// A probe that has been removed is known only by its whole ID.
			if probe = typedID(probe); probe != "" && len(probe) != idLength {
				p, err := findProbe(cmd.Context(), c, probe)
				if err != nil {
					return err
				}
				probe = p.ID
			}
			query := url.Values{"probe": {probe}, "actor": {actor}, "action": {action}, "since": {localTime(since)}}
			events, err := client.List[probes.Event](cmd.Context(), c, "/audit", query, count)
			switch {
			case err != nil:
				return err
			case len(events) == 0:
				cmd.PrintErrln("No event matches.")
			case len(events) == count:
				defer cmd.PrintErrf("These are the newest %d; --count 0 shows all.\n", count)
			}
			if f.json {
				return printJSON(cmd.OutOrStdout(), events)
			}
			return printEvents(cmd.OutOrStdout(), events)
		}),
	}
	flags := cmd.Flags()
	f.register(flags)
	flags.StringVar(&probe, "probe", "", "only events of the probe with this `ID`")
	flags.StringVar(&actor, "actor", "", "only those of the person or token with this `name` or ID")
	flags.StringVar(&action, "action", "", "only this `action`, such as probe.create, or this kind, such as probe")
	flags.StringVar(&since, "since", "", "only those since this `time`: 2h, 2026-01-02 or '2026-01-02 15:04'")
	flags.IntVar(&count, "count", 100, "show this `many` at most; 0 for all")
	_ = cmd.RegisterFlagCompletionFunc("probe", f.completing(probeIDs))
	return cmd
}

// localTime gives a time that has no zone the one in which times are printed. Other text is the server's to read.
func localTime(typed string) string {
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(typed), "T", " ", 1), time.Local); err == nil {
			return t.Format(time.RFC3339)
		}
	}
	return typed
}

func printEvents(out io.Writer, events []probes.Event) error {
	if len(events) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "TIME\tACTOR\tFROM\tACTION\tOBJECT\tDETAIL") // Flush reports it
	for _, e := range events {
		cells := []string{e.Time.Local().Format(time.DateTime), e.Actor, e.Address, e.Action, e.Object, eventDetail(e)}
		for i, cell := range cells {
			cells[i] = printable(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// eventDetail says in a few words which probe an event's JSON describes.
func eventDetail(e probes.Event) string {
	var spec probes.Spec
	if !strings.HasPrefix(e.Action, "probe.") || json.Unmarshal([]byte(e.Detail), &spec) != nil {
		return e.Detail
	}
	text := render.Place(&spec) + " in " + render.Target(spec.Target)
	if spec.When != "" {
		text += ", when " + spec.When
	}
	return text
}
