package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/search"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

// A tail prints the snapshots of one probe, or of all.
type tail struct {
	last, count int
	stored      bool
	search      string
	query       *search.Query

	client  *client.Client
	screen  *console
	probe   probes.Probe      // with no ID for all of them
	old     map[string]bool   // the IDs of the stored snapshots that were printed
	passed  map[string]uint64 // by probe, the number of the last snapshot that was dealt with
	shown   int
	stopped error // why no more can be printed
	ending  *time.Timer
	finish  context.CancelFunc
}

func tailCommand() *cobra.Command {
	var server clientFlags
	var view viewFlags
	var t tail
	cmd := &cobra.Command{
		Use:   "tail [ID]",
		Short: "Print a probe's snapshots as they come",
		Long: `Tail prints a probe's newest snapshots and then those that come, until you press
Ctrl-C or the probe ends. With no ID it follows every probe.`,
		Example: `  borescope tail k3xw
  borescope tail k3xw --last 0 --count 1 --stack
  borescope tail k3xw --last 1000 --no-follow --json > snapshots.jsonl`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
			if t.query, err = search.Parse(t.search, nil); err != nil {
				return usagef("--search: %v", err)
			}
			switch {
			case t.last < 0 || t.count < 0:
				return usagef("--last and --count are numbers from 0")
			case len(args) == 0 && (t.stored || t.last > 0 && cmd.Flags().Changed("last")):
				return usagef("--last and --no-follow need a probe's ID")
			case len(args) == 1:
				if t.probe, err = findProbe(cmd.Context(), c, args[0]); err != nil {
					return err
				}
			}
			if t.probe.Metric != nil {
				return fmt.Errorf("this is a metric probe, which takes no snapshots; read it with: borescope probe show %s", t.probe.ID)
			}
			t.client, t.screen = c, view.console(cmd, server.json)
			t.screen.source = c.Sources(cmd.Context())
			return t.run(cmd.Context())
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVarP(&t.last, "last", "n", 10, "first print the newest `N` that are stored")
	flags.BoolVar(&t.stored, "no-follow", false, "print only those, and stop")
	flags.IntVar(&t.count, "count", 0, "stop after `N` snapshots")
	flags.StringVar(&t.search, "search", "", "print only those with this `text`, or with values such as 'Country=UK qty>3'")
	view.register(cmd)
	server.register(flags)
	return cmd
}

// errEnough ends a tail that has printed its count.
var errEnough = errors.New("enough")

func (t *tail) run(ctx context.Context) (err error) {
	if t.stored {
		err = t.printStored(ctx)
	} else {
		err = t.follow(ctx)
	}
	t.screen.note()
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if t.probe.ID != "" && !errors.Is(err, errEnough) && (!t.stored || t.shown == 0) {
		t.sumUp(ctx)
	}
	return nil
}

// follow connects again after a break, but not if it never connected or was turned away.
func (t *tail) follow(ctx context.Context) error {
	ctx, t.finish = context.WithCancel(ctx)
	defer t.finish()
	connected := false
	for tries := 0; ; tries++ {
		err := t.client.Stream(ctx, t.probe.ID, func(f client.Frame) error {
			if f.Type != "ready" {
				return t.take(&f)
			}
			if connected {
				t.screen.note("Connected again.")
			}
			// Reading the store only now leaves no gap before the stream.
			err := t.catchUp(ctx)
			if err == nil && !connected {
				err = t.printStored(ctx)
			}
			if err == nil {
				connected, tries = true, 0
			}
			return err
		})
		refusal, refused := errors.AsType[*client.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil
		case t.stopped != nil || !connected || refused && refusal.Status < http.StatusTooManyRequests:
			return err
		case tries == 0:
			t.screen.note(fmt.Sprintf("Lost the server (%v); trying again.", err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(wire.Backoff(tries)):
		}
	}
}

func (t *tail) printStored(ctx context.Context) error {
	if t.probe.ID == "" || t.last == 0 {
		return nil
	}
	newest, err := t.client.Search(ctx, t.probe.ID, t.search, min(t.last, cmp.Or(t.count, t.last)))
	if err != nil {
		return err
	}
	t.old = map[string]bool{}
	for _, s := range slices.Backward(newest) {
		t.old[s.ID] = true
		if err := t.print(&s); err != nil {
			return err
		}
	}
	return nil
}

func (t *tail) print(s *probes.Snapshot) error {
	if t.query.Match(s) != search.Yes {
		return nil
	}
	from := fmt.Sprintf("%s/%d", s.Host, s.PID)
	if s.Pod != "" {
		from = s.Namespace + "/" + s.Pod
	}
	if t.probe.ID == "" {
		from = s.Probe + " " + s.Service + " " + from
	}
	t.stopped = t.screen.show(s, from)
	if t.shown++; t.shown == t.count && t.stopped == nil {
		t.stopped = errEnough
	}
	return t.stopped
}

func (t *tail) take(f *client.Frame) error {
	switch {
	case f.Snapshot != nil:
		if n := store.Number(f.Snapshot.ID); n > t.passed[f.Probe] {
			if t.passed[f.Probe] = n; !t.old[f.Snapshot.ID] {
				return t.print(f.Snapshot)
			}
		}
	case f.Type == "gap":
		t.screen.note(fmt.Sprintf("%s came too fast to be printed here. Snapshots among them are stored.", render.Count(f.Lost, "message")))
	case t.probe.ID == "":
	case f.Deleted:
		t.finish()
	case f.Status != nil:
		t.screen.status(fmt.Sprintf("%s; %s (Ctrl-C to stop)", f.Status.State, render.Counts(f.Status, "stored")))
		if over := f.Status.State == probes.Done || f.Status.State == probes.Expired; over && t.ending == nil {
			t.ending = time.AfterFunc(time.Second, t.finish) // its last snapshots may be behind this frame
		}
	}
	return nil
}

func (t *tail) sumUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	p, err := t.client.Probe(ctx, t.probe.ID)
	if hasStatus(err, http.StatusNotFound) {
		t.screen.note("The probe has been removed.")
	}
	if err != nil {
		return
	}
	if t.query != nil && t.shown == 0 {
		t.screen.note("No snapshot that was read matches --search.")
	}
	t.screen.note(render.Counts(&p.Status, "stored"))
	t.screen.note(render.Why(&p))
}
