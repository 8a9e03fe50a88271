package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/probes"
)

// captureFlags say what a probe captures. trace, probe add and probe edit share them.
type captureFlags struct {
	spec   probes.Spec
	allow  []string
	follow followFlags

	errors, panics bool
	given          func(flag string) bool
}

func (f *captureFlags) register(cmd *cobra.Command, waivers ...string) {
	flags, limits := cmd.Flags(), &f.spec.Limits
	flags.SortFlags = false
	*limits = probes.DefaultLimits()
	flags.StringVar(&f.spec.When, "when", "", "a Go `expression`: capture only the hits where it is true")
	flags.StringArrayVar(&f.spec.Watch, "watch", nil, "a Go `expression` to capture as well (repeats)")
	flags.StringVar(&f.spec.Log, "log", "", "a `template` for a message, with {expressions} filled in")
	f.follow.register(cmd)
	flags.StringVar((*string)(&f.spec.At), "at", "", "for a function: call (the default), or entry, which is cheaper and has no results")
	flags.StringSliceVar(&f.allow, "allow", nil, "a `refusal` to waive: "+strings.Join(waivers, ", ")+" (repeats)")
	flags.Float64Var(&limits.Rate, "rate", limits.Rate, "snapshots a second, in each process")
	flags.IntVar(&limits.Burst, "burst", limits.Burst, "snapshots that may come at once")
	flags.IntVar(&limits.Depth, "depth", limits.Depth, "pointers to follow")
	flags.IntVar(&limits.Items, "items", limits.Items, "elements of a slice, array or map")
	flags.IntVar(&limits.String, "string", limits.String, "bytes of a string")
	flags.IntVar(&limits.Frames, "frames", 0, "callers whose variables to capture (3 with --errors or --panics)")
	f.given = flags.Changed
	completeWith(cmd, "at", "call", "entry")
	completeWith(cmd, "allow", waivers...)
}

func (f *captureFlags) registerPattern(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.spec.FunctionPattern, "pattern", "",
		"probe every function that this RE2 `pattern` matches, in place of a PLACE")
	cmd.Flags().BoolVar(&f.errors, "errors", false,
		"catch each error where it is born: in the PLACE or --pattern, or else in the program's own module")
	cmd.Flags().BoolVar(&f.panics, "panics", false, "catch every panic, recovered or not")
}

// settle evens out how the flags were typed.
func (f *captureFlags) settle() {
	word := func(text string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_")
	}
	f.follow.settle(&f.spec)
	f.spec.At = probes.At(word(string(f.spec.At)))
	for _, text := range f.allow {
		f.spec.Allow = append(f.spec.Allow, probes.Code(word(text)))
	}
}

// place takes the place from the arguments, and what the hits are from the flags.
func (f *captureFlags) place(args []string) error {
	switch {
	case f.errors && f.panics:
		return usagef("give --errors or --panics, not both; each takes a probe of its own")
	case f.errors:
		f.spec.On = probes.OnError
	case f.panics:
		f.spec.On = probes.OnPanic
	}
	if !f.given("frames") {
		f.spec.Limits.Frames = probes.DefaultLimitsOn(f.spec.On).Frames
	}
	if err := f.parsePlace(args); err != nil {
		return err
	}
	if refusal := catalog.CheckOn(&f.spec); refusal != nil {
		return usageError{refusal}
	}
	return nil
}

func (f *captureFlags) parsePlace(args []string) error {
	switch hasPattern := f.spec.FunctionPattern != ""; {
	case len(args) == 0 && (hasPattern || f.spec.On != ""):
		return nil
	case hasPattern:
		return usagef("give a place or --pattern, not both")
	case len(args) == 0:
		return usagef("name a place: a function, such as Cart.Add, or FILE:LINE; or give --errors or --panics")
	case len(args) > 2 || len(args) == 2 && !strings.HasPrefix(args[1], "+0x"): // as a traceback's line ends
		return usagef("a probe has one place, and %q are %d; put quotes round a place or an expression that has spaces", args, len(args))
	}
	place, err := catalog.ParsePlace(args[0])
	if err != nil {
		return usageError{err}
	}
	f.spec.Function, f.spec.File, f.spec.Line = place.Function, place.File, place.Line
	return nil
}

// storedFlags are captureFlags, with those that only a server's probes have.
type storedFlags struct{ captureFlags }

func (f *storedFlags) register(cmd *cobra.Command) {
	f.captureFlags.register(cmd, string(probes.NoTarget), string(probes.Inlined), string(probes.AlreadyTraced))
	flags, limits := cmd.Flags(), &f.spec.Limits
	flags.StringVar(&f.spec.TTL, "ttl", "1h", "how long it runs from now, as a `duration`")
	flags.IntVar(&limits.Snapshots, "snapshots", limits.Snapshots, "snapshots to store in all, after which it is done")
	flags.Float64Var(&limits.FleetRate, "fleet-rate", 0, "snapshots a second, across all processes")
	flags.IntVar(&limits.Instances, "instances", 0, "the most processes to attach to at once")
	flags.Float64Var(&limits.CPUBudget, "cpu-budget", 0,
		"`percent` of one core that it may take from each process, in place of the agent's default")
}
