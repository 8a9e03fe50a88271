package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// forgiveTyping makes the flags of a command, and of those below it, take names and numbers as people type them.
func forgiveTyping(cmd *cobra.Command) {
	cmd.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(strings.ToLower(name), "_", "-"))
	})
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if kind := f.Value.Type(); kind == "int" || kind == "float64" {
			f.Value = decimal{f.Value, strings.Contains(f.Usage, "`percent`")}
		}
	})
	for _, child := range cmd.Commands() {
		forgiveTyping(child)
	}
}

// A decimal is a flag's number. Left to itself, the flag would take 010 for eight, and NaN for a number.
type decimal struct {
	pflag.Value
	percent bool
}

var decimalText = regexp.MustCompile(`^\s*([+-]?)0*([\d.][\d._eE+-]*)\s*$`)

func (d decimal) Set(text string) error {
	if d.percent {
		text = strings.TrimSuffix(text, "%")
	}
	m := decimalText.FindStringSubmatch(text)
	if m == nil {
		return errors.New("must be one number")
	}
	return d.Value.Set(m[1] + m[2])
}

// noArgs is cobra.NoArgs, which would call a stray word an unknown command.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.HasAvailableSubCommands() {
		return cobra.NoArgs(cmd, args)
	}
	return fmt.Errorf("%q follows no flag; the form is: %s", args[0], cmd.UseLine())
}
