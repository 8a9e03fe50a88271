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
}

func (f *followFlags) register(cmd *cobra.Command) {
	f.flags = cmd.Flags()
	f.flags.StringVar(&f.within.Function, "within", "", "only hits inside a call of this `function`, or on a goroutine that it starts")
	f.flags.StringVar(&f.within.When, "within-when", "", "with --within: only its calls whose arguments meet this `expression`")
}

func (f *followFlags) settle(spec *probes.Spec) {
	if f.within != (probes.Within{}) {
		spec.Within = &f.within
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
}
