package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/agent"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/probes"
)

type traceFlags struct {
	config agent.Config
	spec   probes.Spec
	at     string
	allow  []string
	json   bool
}

func traceCommand() *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace --pid PID PLACE",
		Short: "Print one probe's snapshots, with no server",
		Long: `Trace puts a probe on a function or a FILE:LINE of one process, and prints its
snapshots until you press Ctrl-C. It then says what became of every hit.`,
		Example: `  sudo borescope trace --pid 4121 Cart.Add --when 'failed()'
  sudo borescope trace --pid 4121 cart.go:48 --log 'total is {total}' --rate 20
  sudo borescope trace --pid 4121 Cart.Add --count 1 --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags, limits := cmd.Flags(), &f.spec.Limits
	*limits = probes.DefaultLimits()
	registerHost(flags, &f.config)
	flags.IntVar(&f.spec.Target.PID, "pid", 0, "the process to probe")
	flags.StringVar(&f.spec.When, "when", "", "a Go `expression`: capture only the hits where it is true")
	flags.StringArrayVar(&f.spec.Watch, "watch", nil, "a Go `expression` to capture as well (repeats)")
	flags.StringVar(&f.spec.Log, "log", "", "print this `template`, with {expressions} filled in, in place of the variables")
	flags.StringVar(&f.at, "at", "", "for a function: call (the default), or entry, which is cheaper and has no results")
	flags.StringSliceVar(&f.allow, "allow", nil, "a `refusal` to waive: inlined or already_traced (repeats)")
	flags.IntVar(&limits.Snapshots, "count", 0, "stop after `N` snapshots")
	flags.Float64Var(&limits.Rate, "rate", limits.Rate, "snapshots a second")
	flags.IntVar(&limits.Burst, "burst", limits.Burst, "snapshots that may come at once")
	flags.IntVar(&limits.Depth, "depth", limits.Depth, "pointers to follow")
	flags.IntVar(&limits.Items, "items", limits.Items, "elements of a slice, array or map")
	flags.IntVar(&limits.String, "string", limits.String, "bytes of a string")
	flags.BoolVar(&f.json, "json", false, "print each snapshot as a line of JSON")
	_ = cmd.MarkFlagRequired("pid")
	return cmd
}

func (f *traceFlags) run(cmd *cobra.Command, place string) error {
	if err := f.complete(place); err != nil {
		return err
	}
	tracer := agent.Tracer{
		Config: f.config, Spec: f.spec,
		Note: func(text string) { cmd.PrintErrln(printable(text)) },
		Show: func(s *probes.Snapshot) error { return printSnapshot(cmd.OutOrStdout(), s) },
	}
	if f.json {
		lines := json.NewEncoder(cmd.OutOrStdout())
		tracer.Show = func(s *probes.Snapshot) error { return lines.Encode(s) }
	}
	status, err := tracer.Run(cmd.Context())
	if status != nil {
		cmd.PrintErrln(summarize(status))
	}
	return err
}

// complete checks the flags, and makes the probe and the config whole.
func (f *traceFlags) complete(text string) error {
	place, err := catalog.ParsePlace(text)
	if err != nil {
		return usageError{err}
	}
	s, most := &f.spec, probes.MaxLimits()
	s.Function, s.File, s.Line = place.Function, place.File, place.Line
	s.At = probes.At(strings.ToLower(f.at))
	for _, text := range f.allow {
		code := probes.Code(strings.ToLower(strings.TrimSpace(text)))
		if code != probes.Inlined && code != probes.AlreadyTraced {
			return usagef("--allow takes inlined or already_traced, not %q", text)
		}
		s.Allow = append(s.Allow, code)
	}
	switch {
	case s.Target.PID <= 0:
		return usagef("--pid is a number from 1")
	case s.At != "" && (s.Function == "" || s.At != probes.AtCall && s.At != probes.AtEntry):
		return usagef("--at is call or entry, and applies to a function")
	case !(s.Limits.Rate > 0 && s.Limits.Rate <= most.Rate):
		return usagef("--rate is above 0 and at most %v", most.Rate)
	}
	for _, limit := range []struct {
		flag               string
		value, least, most int
	}{
		{"count", s.Limits.Snapshots, 0, most.Snapshots}, {"burst", s.Limits.Burst, 1, most.Burst}, {"depth", s.Limits.Depth, 0, most.Depth},
		{"items", s.Limits.Items, 0, most.Items}, {"string", s.Limits.String, 0, most.String},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return usagef("--%s is from %d to %d", limit.flag, limit.least, limit.most)
		}
	}
	if err := f.config.Check(); err != nil {
		return usageError{err}
	}
	cache, err := os.UserCacheDir()
	f.config.Data = filepath.Join(cache, "borescope")
	return err
}
