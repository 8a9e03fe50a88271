package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// flagsFromEnv gives each flag that the command line left alone the value of its variable.
func flagsFromEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "BORESCOPE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		text := strings.TrimSpace(os.Getenv(name))
		if f.Changed || text == "" {
			return
		}
		if err := setFlag(flags, f, text); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		errs = append(errs, flags.SetAnnotation(f.Name, variableOf, []string{name}))
	})
	return errors.Join(errs...)
}

// variableOf annotates a flag that was set by its variable.
const variableOf = "variable"

// onCommandLine reports whether a flag is on the command line itself.
func onCommandLine(flags *pflag.FlagSet, name string) bool {
	return flags.Changed(name) && flags.Lookup(name).Annotations[variableOf] == nil
}

func setFlag(flags *pflag.FlagSet, f *pflag.Flag, text string) error {
	// Of the flags that repeat, only this kind does not split its own argument.
	if f.Value.Type() != "stringArray" {
		return flags.Set(f.Name, text)
	}
	list := csv.NewReader(strings.NewReader(text))
	list.LazyQuotes, list.TrimLeadingSpace, list.FieldsPerRecord = true, true, -1
	rows, err := list.ReadAll()
	for _, row := range rows {
		for _, value := range row {
			err = errors.Join(err, flags.Set(f.Name, strings.TrimSpace(value)))
		}
	}
	return err
}

// tokenFromEnv reads a token that may have come from a file, as an editor saved it.
func tokenFromEnv(name string) string {
	return strings.TrimSpace(strings.TrimPrefix(os.Getenv(name), "\ufeff"))
}
