package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/internal/duration"
)

// forgiveTyping makes the flags of a command, and of those below it, take names, numbers and durations as people type them.
func forgiveTyping(cmd *cobra.Command) {
	cmd.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(strings.ToLower(name), "_", "-"))
	})
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		switch f.Value.Type() {
		case "int", "float64":
			f.Value = decimal{f.Value, strings.Contains(f.Usage, "`percent`")}
		case "duration":
			f.Value = timeSpan{f.Value}
			if f.DefValue == "0s" { // which help would show, now that the type is not the library's
				f.DefValue = "0"
			}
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

// A timeSpan is a flag's duration.
type timeSpan struct{ pflag.Value }

func (s timeSpan) Set(text string) error {
	d, err := duration.Parse(text)
	if err != nil {
		return err
	}
	return s.Value.Set(d.String())
}

// noArgs is cobra.NoArgs, which would call a stray word an unknown command.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.HasAvailableSubCommands() {
		return cobra.NoArgs(cmd, args)
	}
	return fmt.Errorf("%q follows no flag; the form is: %s", args[0], cmd.UseLine())
}
