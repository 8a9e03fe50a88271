package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

type addFlags struct {
	storedFlags
	target targetFlags
	metric probes.Metric
	dry    bool
}

func probeAddCommand(server *clientFlags) *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:     "add --service NAME PLACE",
		Aliases: []string{"create"},
		Short:   "Put a probe on a function or a line, and print its ID",
		Long: `Add puts a probe on a function or a FILE:LINE, in every process that matches all
of --service, --namespace, --host and the like, now and until it expires. It waits
a few seconds for the probe to be attached, and prints its ID.`,
		Example: `  borescope probe add --service shop Cart.Add --when 'failed()'
  borescope probe add --service shop --label zone=eu cart.go:44 --log '{discount} off {subtotal}' --ttl 15m
  borescope probe add --namespace staging --workload shop --pod-label track=canary Cart.Add
  borescope probe add --service shop Cart.Add --metric add --value 'duration()' --by 'failed()'
  borescope probe add --service shop --pattern 'shop\.\(\*Cart\)' --at entry --dry-run`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(args); err != nil {
				return err
			}
			return server.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
				return f.run(cmd, c, server.json)
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	f.target.register(cmd, &f.spec.Target)
	f.registerPattern(cmd)
	f.register(cmd)
	flags.StringVar(&f.metric.Name, "metric", "", "count hits under this `name`, and take no snapshots")
	flags.StringVar(&f.metric.Value, "value", "", "with --metric: keep a histogram of this integer `expression`, or of duration()")
	flags.StringVar(&f.metric.By, "by", "", "with --metric: keep a series for each value of this `expression`")
	flags.BoolVar(&f.spec.Paused, "paused", false, "add it paused")
	flags.BoolVar(&f.dry, "dry-run", false, "check it, and attach nothing")
	_ = cmd.RegisterFlagCompletionFunc("service", server.completing(serviceNames))
	return cmd
}

func (f *addFlags) complete(args []string) error {
	f.settle()
	if f.metric != (probes.Metric{}) {
		f.spec.Metric = &f.metric
	}
	if err := f.target.complete(); err != nil {
		return err
	}
	if render.Target(f.spec.Target) == "" {
		return usagef("say which processes to probe, as with --service, --workload, --host or --pid; borescope ps lists them")
	}
	return f.place(args)
}

func (f *addFlags) run(cmd *cobra.Command, c *client.Client, json bool) error {
	p, err := c.CreateProbe(cmd.Context(), f.spec, f.dry)
	if err != nil {
		return err
	}
	if f.dry {
		return reportProbe(cmd, &p, "can be added", json)
	}
	awaitAttached(cmd.Context(), c, &p)
	if err := reportProbe(cmd, &p, "is "+string(p.State), json); err != nil {
		return err
	}
	if p.State == probes.Failed {
		return errors.New(render.Why(&p))
	}
	if p.State == probes.Pending {
		cmd.PrintErrln(printable(render.Why(&p)))
	}
	return nil
}

const attachTime = 10 * time.Second

// awaitAttached waits a while for a probe to be no longer pending, so that a
// script's next request is seen. The probe exists whatever comes of that.
func awaitAttached(ctx context.Context, c *client.Client, p *probes.Probe) {
	ctx, cancel := context.WithTimeout(ctx, attachTime)
	defer cancel()
	for pause := 10 * time.Millisecond; p.State == probes.Pending && ctx.Err() == nil; pause = min(2*pause, 250*time.Millisecond) {
		time.Sleep(pause)
		now, err := c.Probe(ctx, p.ID)
		if err != nil {
			break
		}
		if *p = now; p.Diagnosis.Trouble {
			break // it has no process to be attached to
		}
	}
}

// reportProbe tells a person what became of a probe, and gives a script its ID, or all of it as a line of JSON.
func reportProbe(cmd *cobra.Command, p *probes.Probe, outcome string, json bool) error {
	cmd.PrintErrln(printable(fmt.Sprintf("The probe on %s in %s %s.", render.Place(&p.Spec), render.Target(p.Target), outcome)))
	for _, warning := range p.Warnings {
		cmd.PrintErrln("warning:", printable(warning.Reason))
	}
	for _, line := range render.Skipped(p) {
		cmd.PrintErrln("warning: it leaves out", printable(line))
	}
	if json {
		return render.JSON(cmd.OutOrStdout(), p, "")
	}
	if p.ID == "" {
		return nil
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(p.ID))
	return err
}
