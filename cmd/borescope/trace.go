//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/agent"
	"github.com/borescope/borescope/internal/demo"
	"github.com/borescope/borescope/internal/grouping"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

type traceFlags struct {
	captureFlags
	config agent.Config
	view   viewFlags
	lasts  time.Duration
	json   bool
}

func traceCommand() *cobra.Command {
	var f traceFlags
	cmd := &cobra.Command{
		Use:   "trace --pid PID PLACE",
		Short: "Print one probe's snapshots, with no server",
		Long: `Trace puts a probe on a function or a FILE:LINE of one process, and prints its
snapshots until you press Ctrl-C. It then says what became of every hit. With
--errors or --panics it needs no place, and sums up what it caught by origin.

Conditions are Go expressions over the variables in scope. A function's may also
use failed(), panicked(), duration() and result(i).`,
		Example: `  sudo borescope trace --pid 4121 Cart.Add --when 'failed()'
  sudo borescope trace --pid 4121 Checkout --when 'duration() > 50*time.Millisecond' --stack
  sudo borescope trace --pid 4121 cart.go:44 --log '{discount} off {subtotal}' --rate 20
  sudo borescope trace --pid 4121 --errors --when '!errors.Is(error, io.EOF)'
  sudo borescope trace --pid 4121 Cart.Add --count 1 --json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.IntVar(&f.spec.Target.PID, "pid", 0, "the process to probe")
	f.register(cmd, string(probes.Inlined), string(probes.AlreadyTraced))
	f.registerPattern(cmd)
	flags.IntVar(&f.spec.Limits.Snapshots, "count", 0, "stop after `N` snapshots")
	flags.DurationVar(&f.lasts, "for", 0, "stop this long after the probe is attached")
	flags.BoolVar(&f.json, "json", false, "print each snapshot as a line of JSON")
	f.view.register(cmd)
	registerHost(flags, &f.config)
	registerSource(flags, &f.config.Source)
	f.config.EmbeddedSource = demo.Source()
	_ = cmd.MarkFlagRequired("pid")
	return cmd
}

func (f *traceFlags) run(cmd *cobra.Command, args []string) error {
	f.settle()
	if err := f.place(args); err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	f.config.Data = cacheFolder()
	ctx, finish := context.WithCancel(cmd.Context())
	defer finish()
	screen := f.view.console(cmd, f.json)
	logAsNotes(screen)
	var shown atomic.Uint64
	var groups grouping.Groups
	attached := f.showProgress(ctx, screen)
	tracer := agent.Tracer{
		Config: f.config, Spec: f.spec,
		Note: func(text string) { screen.note(text) },
		Show: func(s *probes.Snapshot) error {
			shown.Add(1)
			groups.Add(s)
			return screen.show(s, "")
		},
		Tick: func(s *probes.Status) {
			if attached() && f.lasts > 0 {
				time.AfterFunc(f.lasts, finish)
			}
			s.Counts.Stored = shown.Load()
			screen.status(render.Counts(s, "shown") + " (Ctrl-C to stop)")
		},
	}
	screen.source = func(_, file string) string { return tracer.Source(file) }
	limitAgentMemory()
	status, err := tracer.Run(ctx)
	attached()
	screen.note()
	if list := groups.List(nil); f.spec.On != "" && len(list) > 0 {
		screen.note(strings.Split(strings.TrimSuffix(render.Style{}.Groups(list), "\n"), "\n")...)
	}
	if status != nil {
		f.sumUp(screen, status)
	}
	return err
}

// cacheFolder is where a command that needs no server keeps debug info.
func cacheFolder() string {
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "borescope")
	}
	return "/var/cache/borescope" // for a root with no home, as under systemd-run
}

// showProgress counts the seconds on a terminal, until the first call of the
// function that it returns. That call reports true.
func (f *traceFlags) showProgress(ctx context.Context, screen *console) (stop func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for began, ticks := time.Now(), time.Tick(100*time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				screen.status(fmt.Sprintf("preparing the probe… %.1fs", time.Since(began).Seconds()))
			}
		}
	}()
	var called atomic.Bool
	return func() bool {
		cancel()
		<-stopped
		return !called.Swap(true)
	}
}

func (f *traceFlags) sumUp(screen *console, status *probes.Status) {
	screen.note(render.Counts(status, "shown"))
	if wanted := uint64(f.spec.Limits.Snapshots); wanted == 0 || status.Counts.Stored < wanted {
		if status.Diagnosis.Code != probes.Fine {
			screen.note(status.Diagnosis.Text)
		}
	} else if status.Counts.Dropped > 0 {
		screen.note("Snapshots past --count are among the dropped.")
	}
}

func (f *traceFlags) check() error {
	s, most := &f.spec, probes.MaxLimits()
	for _, code := range s.Allow {
		if code != probes.Inlined && code != probes.AlreadyTraced {
			return usagef("--allow takes inlined or already_traced, not %q", code)
		}
	}
	switch {
	case s.Target.PID <= 0:
		return usagef("--pid is a number from 1")
	case f.lasts < 0:
		return usagef("--for is a duration such as 30s")
	case s.At != "" && (s.File != "" || s.At != probes.AtCall && s.At != probes.AtEntry):
		return usagef("--at is call or entry, and applies to a function")
	case !(s.Limits.Rate > 0 && s.Limits.Rate <= most.Rate):
		return usagef("--rate is above 0 and at most %v", most.Rate)
	}
	for _, limit := range []struct {
		flag               string
		value, least, most int
	}{
		{"count", s.Limits.Snapshots, 0, most.Snapshots},
		{"burst", s.Limits.Burst, 1, most.Burst}, {"depth", s.Limits.Depth, 0, most.Depth},
		{"items", s.Limits.Items, 0, most.Items}, {"string", s.Limits.String, 0, most.String}, {"frames", s.Limits.Frames, 0, most.Frames},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return usagef("--%s is from %d to %d", limit.flag, limit.least, limit.most)
		}
	}
	if err := f.config.Check(); err != nil {
		return usageError{err}
	}
	return nil
}
