package main

import (
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// lookFlags are those that eval and goroutines share.
type lookFlags struct {
	server  clientFlags
	targets targetFlags
	alone   aloneFlags
	color   colorFlag
	brief   bool
}

const lookWhere = `With --pid alone it reads a process of this host, and needs no server. With
--service, --host or --server it asks the server, for every process that matches.`

func (f *lookFlags) register(cmd *cobra.Command, target *probes.Target, limits *probes.Limits) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.targets.register(cmd, target)
	*limits = probes.DefaultLimits()
	flags.IntVar(&limits.Depth, "depth", limits.Depth, "pointers to follow")
	flags.IntVar(&limits.Items, "items", limits.Items, "elements of a slice, array or map")
	flags.IntVar(&limits.String, "string", limits.String, "bytes of a string")
	flags.IntVar(&limits.Instances, "instances", 0, "the most processes to read")
	flags.BoolVar(&f.brief, "brief", false, "print each variable on one line, with --json too")
	f.color.register(cmd)
	f.server.register(flags)
	f.alone.register(flags)
	_ = cmd.RegisterFlagCompletionFunc("service", f.server.completing(serviceNames))
}

// settle checks the flags, and reports whether the look needs no server.
func (f *lookFlags) settle(cmd *cobra.Command, limits probes.Limits) (alone bool, err error) {
	if err := f.targets.complete(); err != nil {
		return false, err
	}
	rest, most := *f.targets.target, probes.MaxLimits()
	pid := rest.PID
	rest.PID = 0
	alone = render.Target(rest) == "" && !onCommandLine(cmd.Flags(), "server")
	switch {
	case pid < 0 || pid == 0 && cmd.Flags().Changed("pid"):
		return false, usagef("--pid is a number from 1")
	case pid == 0 && render.Target(rest) == "":
		return false, usagef("say which processes to read with --pid, --service, --host or --label; borescope ps lists them")
	}
	for _, limit := range []struct {
		flag        string
		value, most int
	}{{"depth", limits.Depth, most.Depth}, {"items", limits.Items, most.Items}, {"string", limits.String, most.String}} {
		if limit.value < 0 || limit.value > limit.most {
			return false, usagef("--%s is from 0 to %d", limit.flag, limit.most)
		}
	}
	for _, name := range aloneOnly {
		if !alone && onCommandLine(cmd.Flags(), name) {
			return false, usagef("--%s is for --pid with no server; through a server, each host's agent decides it", name)
		}
	}
	return alone, nil
}

// aloneOnly names the flags that an agent has for itself.
var aloneOnly = []string{"redact", "forbid", "debug-dir", "source", "display", "agent-cpu-budget"}

// print writes an answer, and then what it lacks.
func (f *lookFlags) print(cmd *cobra.Command, answer any, l *probes.Look, text func(render.Style) string) (err error) {
	out := cmd.OutOrStdout()
	if f.server.json {
		if f.brief {
			render.Abridge(answer)
		}
		err = printJSON(out, answer)
	} else {
		style := f.color.style(out)
		style.Brief = f.brief
		_, err = io.WriteString(out, text(style))
	}
	for _, line := range render.Caveats(l) {
		cmd.PrintErrln("warning:", printable(line))
	}
	return err
}

func evalCommand() *cobra.Command {
	var f lookFlags
	var req probes.EvalRequest
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION...",
		Short: "Print the present value of package variables",
		Long: `Eval reads Go expressions over package variables from running processes. It needs
no hit, attaches nothing and stops nothing. A bare name is one of package main.
Processes that give the same answer are shown together.

` + lookWhere,
		Example: `  sudo borescope eval --pid 4121 config 'len(jobs.queue)'
  borescope eval --service shop 'shop.prices["tea"]'`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			logAsNotes(notesOf(cmd))
			if req.Expressions = args; len(args) == 0 {
				return usagef("name an expression, such as a package's variable")
			}
			alone, err := f.settle(cmd, req.Limits)
			var answer probes.Evaluation
			if err == nil && alone {
				answer, err = f.alone.eval(cmd.Context(), req)
			} else if err == nil {
				err = f.server.calling(func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
					answer, err = c.Eval(cmd.Context(), req)
					return err
				})(cmd, nil)
			}
			if err != nil {
				return err
			}
			return f.print(cmd, &answer, &answer.Look, func(s render.Style) string { return s.Evaluation(&answer) })
		},
	}
	f.register(cmd, &req.Target, &req.Limits)
	return cmd
}

type goroutinesFlags struct {
	lookFlags
	req              probes.GoroutinesRequest
	variables, paths bool
}

func goroutinesCommand() *cobra.Command {
	var f goroutinesFlags
	cmd := &cobra.Command{
		Use:   "goroutines [PATTERN]",
		Short: "Print what goroutines are doing, and what they wait on",
		Long: `Goroutines groups the goroutines of running processes by stack and state. It says
what they wait on, and who may hold each lock. It attaches nothing and stops nothing.

Given an RE2 PATTERN, it keeps the stacks that have a function that matches, and
prints an example of each with the variables of its frames.

` + lookWhere,
		Example: `  sudo borescope goroutines --pid 4121
  borescope goroutines --service shop 'Ledger' --examples 3`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.req.FunctionPattern, "pattern", "", "the `PATTERN`, as a flag")
	flags.BoolVar(&f.variables, "variables", false, "print the examples with their variables (the default with a pattern or --examples)")
	flags.IntVar(&f.req.Examples, "examples", probes.DefaultExamples, "goroutines of each group to read with their variables")
	flags.BoolVar(&f.paths, "stack", false, "print whole import paths and file names, and the variables of package sync and its like")
	f.register(cmd, &f.req.Target, &f.req.Limits)
	return cmd
}

func (f *goroutinesFlags) run(cmd *cobra.Command, args []string) error {
	logAsNotes(notesOf(cmd))
	req := &f.req
	if len(args) > 0 && req.FunctionPattern != "" {
		return usagef("give a pattern or --pattern, not both")
	}
	req.FunctionPattern = strings.TrimSpace(req.FunctionPattern + strings.Join(args, ""))
	if _, err := regexp.Compile(req.FunctionPattern); err != nil {
		return usagef(`the pattern is not RE2 (%v); for a method, write its name alone, or Cart\)\.Add`, err)
	}
	if req.Examples < 0 || req.Examples > probes.MaxExamples {
		return usagef("--examples is from 0 to %d", probes.MaxExamples)
	}
	if !cmd.Flags().Changed("variables") {
		f.variables = req.FunctionPattern != "" || cmd.Flags().Changed("examples")
	}
	alone, err := f.settle(cmd, req.Limits)
	var answer probes.Goroutines
	if err == nil && alone {
		answer, err = f.alone.goroutines(cmd.Context(), *req)
	} else if err == nil {
		err = f.server.calling(func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
			answer, err = c.Goroutines(cmd.Context(), *req)
			return err
		})(cmd, nil)
	}
	if err != nil {
		return err
	}
	return f.print(cmd, &answer, &answer.Look, func(s render.Style) string {
		s.Stack = f.paths
		return s.Goroutines(&answer, f.variables)
	})
}
