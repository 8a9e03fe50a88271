package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/probes"
)

func executeSample(t *testing.T, cmd *cobra.Command, args ...string) (int, string) {
	t.Helper()
	var stderr bytes.Buffer
	root := rootCommand(cmd)
	root.SetErr(&stderr)
	return execute(t.Context(), root, args), stderr.String()
}

func TestExitStatusTellsFailureFromWrongUsage(t *testing.T) {
	for _, c := range []struct {
		args   string
		err    error
		status int
		says   string
	}{
		{"sample", nil, 0, ""},
		{"sample", errors.New("no\x1b[2J luck"), 1, `no\x1b[2J luck`},
		{"sample", &probes.Refusal{Code: probes.Inlined, Detail: "gone", Suggestions: []string{"a.go:4"}}, 1, "gone (inlined)\n  try a.go:4"},
		{"sample", usagef("needs a place"), 2, "borescope sample --help"},
		{"sample --nope", nil, 2, "--nope"},
		{"sample extra", nil, 2, "extra"},
		{"smaple", nil, 2, "sample"},
	} {
		cmd := &cobra.Command{Use: "sample", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return c.err }}
		status, stderr := executeSample(t, cmd, strings.Fields(c.args)...)
		if status != c.status || !strings.Contains(stderr, c.says) {
			t.Errorf("%s with %v: status %d and %q, want %d and %q", c.args, c.err, status, stderr, c.status, c.says)
		}
	}
}

func TestVariablesSetFlagsThatTheCommandLineLeftAlone(t *testing.T) {
	var selectors []string
	var name string
	var budget float64
	sample := func() *cobra.Command {
		cmd := &cobra.Command{Use: "sample", RunE: func(*cobra.Command, []string) error { return nil }}
		cmd.Flags().StringArrayVar(&selectors, "select", nil, "")
		cmd.Flags().StringVar(&name, "name", "", "")
		cmd.Flags().Float64Var(&budget, "cpu-budget", 1, "")
		_ = cmd.MarkFlagRequired("select")
		return cmd
	}
	t.Setenv("BORESCOPE_SELECT", `pid=1 , "exe=a,b"`)
	t.Setenv("BORESCOPE_NAME", "ignored")
	t.Setenv("BORESCOPE_CPU_BUDGET", " 2.5\r\n")
	if status, stderr := executeSample(t, sample(), "sample", "--name", "given"); status != 0 {
		t.Fatal(stderr)
	}
	if !slices.Equal(selectors, []string{"pid=1", "exe=a,b"}) || name != "given" || budget != 2.5 {
		t.Errorf("got %q, %q, %v", selectors, name, budget)
	}
	t.Setenv("BORESCOPE_CPU_BUDGET", "lots")
	if status, stderr := executeSample(t, sample(), "sample"); status != 2 || !strings.Contains(stderr, "BORESCOPE_CPU_BUDGET") {
		t.Errorf("status %d, %q", status, stderr)
	}
}

func TestFlagsAreReadAsPeopleTypeThem(t *testing.T) {
	for args, want := range map[string]string{
		"--pid=010": "10 1", "--PID= 42\r": "42 1", "--pid=0": "0 1", "--pid=-07": "-7 1", "--cpu_budget=2.5%": "0 2.5", "--cpu-budget=0.5": "0 0.5",
		"--cpu-budget=1e3": "0 1000", "--cpu-budget=NaN": "one number", "--pid=4 5": "one number", "--pid=5%": "one number", "--pid=1.5": "integer",
		"file.yaml": `"file.yaml" follows no flag; the form is: borescope sample -f FILE`,
	} {
		cmd := &cobra.Command{Use: "sample -f FILE", Args: noArgs}
		pid, budget := cmd.Flags().Int("pid", 0, ""), cmd.Flags().Float64("cpu-budget", 1, "`percent`")
		cmd.RunE = func(*cobra.Command, []string) error { return fmt.Errorf("got %d %v", *pid, *budget) }
		if status, stderr := executeSample(t, cmd, "sample", args); stderr != "borescope: got "+want+"\n" && (status != 2 || !strings.Contains(stderr, want)) {
			t.Errorf("%q: status %d and %q, want %q", args, status, stderr, want)
		}
	}
}

func TestDurationFlagsTakeDaysAndWords(t *testing.T) {
	for text, want := range map[string]string{"7d": "got 168h0m0s", "30 Min": "got 30m0s", "30": "a number and a unit"} {
		cmd := &cobra.Command{Use: "sample"}
		lasts := cmd.Flags().Duration("for", 0, "")
		cmd.RunE = func(*cobra.Command, []string) error { return fmt.Errorf("got %v", *lasts) }
		if _, stderr := executeSample(t, cmd, "sample", "--for", text); !strings.Contains(stderr, want) {
			t.Errorf("%q: %q, want %q", text, stderr, want)
		}
	}
}
