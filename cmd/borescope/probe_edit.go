package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func probeEditCommand(server *clientFlags) *cobra.Command {
	var f storedFlags
	var revision int
	cmd := &cobra.Command{
		Use:   "edit ID... FLAGS",
		Short: "Change what a probe captures, or how long it runs",
		Long: `Edit changes the fields whose flags are given. An empty value clears one, and
--watch replaces all the watches. --ttl also restarts a probe that has expired.
A probe's target and place cannot change.`,
		Example: `  borescope probe edit k3xw --when 'qty > 100' --rate 10
  borescope probe edit k3xw --when '' --ttl 2h`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			patch := f.patch(cmd)
			if len(patch) == 0 {
				return usagef("say what to change, as with --when or --ttl")
			}
			if cmd.Flags().Changed("if-revision") && revision < 1 {
				return usagef("--if-revision is a number from 1")
			}
			return patchProbes(cmd, c, args, patch, revision, server.json)
		}),
	}
	f.register(cmd)
	cmd.Flags().IntVar(&revision, "if-revision", 0, "change nothing unless the probe is still at revision `N`")
	return cmd
}

// patch has the fields whose flags were given.
func (f *storedFlags) patch(cmd *cobra.Command) map[string]any {
	f.settle()
	given := func(fields map[string]any) map[string]any {
		for name := range fields {
			if !cmd.Flags().Changed(strings.ReplaceAll(name, "_", "-")) {
				delete(fields, name)
			}
		}
		return fields
	}
	s, l := &f.spec, &f.spec.Limits
	watch := slices.DeleteFunc(s.Watch, func(text string) bool { return strings.TrimSpace(text) == "" })
	patch := given(map[string]any{"when": s.When, "watch": watch, "log": s.Log, "at": s.At, "allow": s.Allow, "ttl": s.TTL})
	limits := given(map[string]any{
		"rate": l.Rate, "burst": l.Burst, "snapshots": l.Snapshots,
		"depth": l.Depth, "items": l.Items, "string": l.String, "frames": l.Frames,
		"cpu_budget": l.CPUBudget, "instances": l.Instances, "fleet_rate": l.FleetRate,
	})
	f.follow.patch(patch)
	if len(limits) > 0 {
		patch["limits"] = limits
	}
	return patch
}

func patchProbes(cmd *cobra.Command, c *client.Client, ids []string, patch map[string]any, revision int, json bool) error {
	found, err := findProbes(cmd.Context(), c, ids)
	if err != nil {
		return err
	}
	for _, p := range found {
		if p, err = c.PatchRevision(cmd.Context(), p.ID, revision, patch); err != nil {
			return err
		}
		awaitAttached(cmd.Context(), c, &p)
		if err := reportProbe(cmd, &p, "is "+string(p.State), json); err != nil {
			return err
		}
		if p.State != probes.Active && p.State != probes.Paused {
			cmd.PrintErrln(printable(render.Why(&p)))
		}
	}
	return nil
}

func probePauseCommand(server *clientFlags, pause bool) *cobra.Command {
	name, short := "resume", "Attach paused probes again"
	if pause {
		name, short = "pause", "Detach probes, and keep them and their snapshots"
	}
	return &cobra.Command{
		Use:               name + " ID...",
		Short:             short,
		Example:           "  borescope probe " + name + " k3xw",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			return patchProbes(cmd, c, args, map[string]any{"paused": pause}, 0, server.json)
		}),
	}
}

func probeRemoveCommand(server *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "rm ID...",
		Aliases:           []string{"remove", "delete"},
		Short:             "Remove probes and their snapshots",
		Example:           "  borescope probe rm k3xw\n  borescope probe rm $(borescope probe list --state expired --quiet)",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			found, err := findProbes(cmd.Context(), c, args)
			if err != nil {
				return err
			}
			for _, p := range found {
				if err := c.DeleteProbe(cmd.Context(), p.ID); err != nil {
					return err
				}
				cmd.PrintErrf("Removed the probe on %s, and its snapshots.\n", printable(render.Place(&p.Spec)))
			}
			return nil
		}),
	}
}
