// Borescope is a live debugger for Go services. This package holds flags and
// wiring only, a file for each command.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// commands lists what borescope can do, in the order that help shows it.
func commands() []*cobra.Command {
	return []*cobra.Command{
		traceCommand(),
		evalCommand(),
		goroutinesCommand(),
		localCommand(),
		demoCommand(),
		agentCommand(),
		serverCommand(),
		psCommand(),
		probeCommand(),
		tailCommand(),
		mcpCommand(),
		dapCommand(),
		inspectCommand(),
		doctorCommand(),
		loginCommand(),
		logoutCommand(),
		tokenCommand(),
		auditCommand(),
		backupCommand(),
		sourceCommand(),
		debugCommand(),
		versionCommand(),
	}
}

const (
	exitFailed = 1
	exitUsage  = 2
)

// version is set by the linker in a release.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal starts a graceful shutdown, and a second ends the process.
	context.AfterFunc(ctx, stop)
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	os.Exit(execute(ctx, rootCommand(commands()...), os.Args[1:]))
}

func rootCommand(children ...*cobra.Command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "borescope",
		Short: "A live debugger for Go services",
		Long: `Borescope puts probes on the functions and lines of running Go programs and
shows their variables, without stopping, restarting or rebuilding them.

Every flag can be set by a variable: --cpu-budget by BORESCOPE_CPU_BUDGET.
For a flag that repeats, separate the values with commas.`,
		Example: `  sudo borescope trace --pid 4121 Cart.Add --when 'failed()'   # one answer, on one host
  sudo borescope local -- ./shop                               # a program, with the dashboard
  sudo borescope doctor --pid 4121                             # if either does not work`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnv(cmd.Flags()) },
	}
	root.AddCommand(children...)
	plainSwitches(root)
	forgiveTyping(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// usageError is a mistake in how a command was called, found by the command itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, root *cobra.Command, args []string) int {
	// Cobra's own errors have no type: they are those that come before a command runs.
	started := false
	noteStart(root, &started)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	printError(root.ErrOrStderr(), err)
	if started && !errors.As(err, new(usageError)) {
		return exitFailed
	}
	root.PrintErrf("Run '%s --help' for usage.\n", cmd.CommandPath())
	return exitUsage
}

func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

func printError(w io.Writer, err error) {
	text := "borescope: " + strings.TrimSpace(err.Error())
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		text += fmt.Sprintf(" (%s)", refusal.Code)
		for _, suggestion := range refusal.Suggestions {
			text += "\n  try " + suggestion
		}
	}
	for line := range strings.SplitSeq(text, "\n") {
		_, _ = fmt.Fprintln(w, printable(strings.ReplaceAll(line, "\t", "  ")))
	}
}

// printable escapes whatever a terminal would act on, for text from a target.
func printable(s string) string { return render.Text(s) }
