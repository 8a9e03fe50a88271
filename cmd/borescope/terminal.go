package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// colorFlag is auto, always or never.
type colorFlag string

func (c *colorFlag) Type() string   { return "when" }
func (c *colorFlag) String() string { return string(*c) }

func (c *colorFlag) Set(text string) error {
	switch *c = colorFlag(strings.ToLower(strings.TrimSpace(text))); *c {
	case "auto", "always", "never":
		return nil
	}
	return errors.New("write auto, always or never")
}

func (c *colorFlag) register(cmd *cobra.Command) {
	*c = "auto"
	cmd.Flags().Var(c, "color", "always, never, or auto: on a terminal, unless NO_COLOR is set")
	completeWith(cmd, "color", "auto", "always", "never")
}

func completeWith(cmd *cobra.Command, flag string, words ...string) {
	// It fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func (c *colorFlag) style(w io.Writer) render.Style {
	const pipeWidth = 120
	width := columns(w)
	s := render.Style{Color: *c == "always" || *c == "auto" && width > 0 && os.Getenv("NO_COLOR") == "", Width: width}
	if width == 0 {
		s.Width = pipeWidth
	}
	return s
}

// columns is a terminal's width, and 0 for anything else.
func columns(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(f.Fd()))
	if err == nil && width == 0 {
		return 80 // as a serial line or a new pty leaves it
	}
	return max(width, 0)
}

// viewFlags say how snapshots are printed.
type viewFlags struct {
	color colorFlag
	stack bool
	brief bool
}

func (f *viewFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.stack, "stack", false, "print the whole stack, not only the nearest callers")
	cmd.Flags().BoolVar(&f.brief, "brief", false, "print each variable on one line, with --json too")
	f.color.register(cmd)
}

// A console prints snapshots and notes above a line of status, which only a
// terminal gets. It is safe for concurrent use.
type console struct {
	out, notes io.Writer
	view       viewFlags
	json       bool
	source     func(build, file string) string // for the listing of a recording

	mu      sync.Mutex
	waiting bool // a line of status is on the screen
}

func (f *viewFlags) console(cmd *cobra.Command, json bool) *console {
	return &console{out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr(), view: *f, json: json}
}

func (c *console) show(s *probes.Snapshot, from string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if c.json {
		if c.view.brief {
			s = c.view.abridged(s)
		}
		return render.JSON(c.out, s, "")
	}
	style := c.view.color.style(c.out)
	style.Stack, style.Brief, style.Source = c.view.stack, c.view.brief, c.source
	_, err := io.WriteString(c.out, style.Snapshot(s, from))
	return err
}

// abridged returns a brief snapshot, with every frame if they were asked for.
func (f *viewFlags) abridged(s *probes.Snapshot) *probes.Snapshot {
	brief := render.Brief(s)
	if f.stack {
		brief.Stack, brief.StackTruncated = append(brief.Stack, s.Stack[len(brief.Stack):]...), s.StackTruncated
	}
	return brief
}

func (c *console) note(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	for _, line := range lines {
		_, _ = fmt.Fprintln(c.notes, printable(line))
	}
}

// status replaces the line of status. With output in a pipe there is none,
// since what reads the pipe would write to the same screen.
func (c *console) status(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The last columns are left for the ^C that the terminal echoes.
	if width := columns(c.notes) - 3; width > 0 && columns(c.out) > 0 {
		c.erase()
		_, _ = io.WriteString(c.notes, c.view.color.style(c.notes).Paint(render.Dim, fmt.Sprintf("%.*s", width, printable(text))))
		c.waiting = true
	}
}

func (c *console) erase() {
	if c.waiting {
		_, _ = io.WriteString(c.notes, "\r\x1b[K")
		c.waiting = false
	}
}
