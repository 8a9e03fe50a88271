package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/probes"
)

// followFlags are those that follow a call into its callees.
type followFlags struct {
	flags  *pflag.FlagSet
	within probes.Within
	record probes.Record
}

func (f *followFlags) register(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	f.flags.BoolVar(&f.record.Lines, "record", false, "record each call: the lines that ran, what they assigned, and its callees")
	f.flags.IntVar(&f.record.Calls, "calls", 0, "record callees to depth `N`, which is 2 with --record; without that, no lines")
	f.flags.StringVar(&f.within.Function, "within", "", "only hits inside a call of this `function`, or on a goroutine that it starts")
	f.flags.StringVar(&f.within.When, "within-when", "", "with --within: only its calls whose arguments meet this `expression`")
}

func (f *followFlags) settle(spec *probes.Spec) {
	if f.within != (probes.Within{}) {
		spec.Within = &f.within
	}
	if f.record.Lines && !f.flags.Changed("calls") {
		f.record = probes.DefaultRecord()
	}
	if f.record != (probes.Record{}) {
		spec.Record = &f.record
	}
}

// patch adds the fields whose flags were given.
func (f *followFlags) patch(patch map[string]any) {
	within := map[string]any{}
	for flag, field := range map[string]string{"within": "function", "within-when": "when"} {
		if f.flags.Changed(flag) {
			within[field], patch["within"] = f.flags.Lookup(flag).Value.String(), within
		}
	}
	if f.flags.Changed("within") && strings.TrimSpace(f.within.Function) == "" {
		patch["within"] = nil
	}
	switch {
	case f.flags.Changed("record") && f.record == probes.Record{}:
		patch["record"] = nil
	case f.flags.Changed("record"):
		patch["record"] = f.record
	case f.flags.Changed("calls"):
		patch["record"] = map[string]any{"calls": f.record.Calls}
	}
}
