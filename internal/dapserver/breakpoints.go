package dapserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

const (
	// lease is a probe's ttl, which is renewed. It ends the probes of an adapter that was killed.
	lease       = 10 * time.Minute
	removalTime = 10 * time.Second
)

// A wish is what an editor asks of one breakpoint.
type wish struct {
	path string // the editor's
	line int

	function, on string
	when, log    string
}

type breakpoint struct {
	wish
	shown dap.Breakpoint

	probe     string // empty if it was refused
	warnings  string
	diagnosis probes.Code
	seen      map[string]bool // its snapshots' IDs
	unfollow  context.CancelFunc
}

func (s *session) setLines(ctx context.Context, ask dap.SetBreakpointsArguments) (any, error) {
	path := ask.Source.Path
	if f := s.sources.byReference(ask.Source.SourceReference); f != nil {
		path = f.name
	}
	var wishes []wish
	for _, b := range ask.Breakpoints {
		wishes = append(wishes, wish{path: path, line: b.Line + 1 - s.firstLine, when: b.Condition, log: b.LogMessage})
	}
	return s.set(ctx, "file "+path, wishes), nil
}

func (s *session) setFunctions(ctx context.Context, ask dap.SetFunctionBreakpointsArguments) (any, error) {
	var wishes []wish
	for _, b := range ask.Breakpoints {
		wishes = append(wishes, wish{function: b.Name, when: b.Condition})
	}
	return s.set(ctx, "functions", wishes), nil
}

func (s *session) setExceptions(ctx context.Context, ask dap.SetExceptionBreakpointsArguments) (any, error) {
	var wishes []wish
	for _, filter := range ask.Filters {
		wishes = append(wishes, wish{on: filter})
	}
	for _, filter := range ask.FilterOptions {
		wishes = append(wishes, wish{on: filter.FilterId, when: filter.Condition})
	}
	return s.set(ctx, "exceptions", wishes), nil
}

// set replaces a group of breakpoints. Those that stay the same keep their probes and snapshots.
func (s *session) set(ctx context.Context, group string, wishes []wish) dap.SetBreakpointsResponseBody {
	kept := map[wish]*breakpoint{}
	for _, b := range s.breakpoints[group] {
		if b.probe != "" && kept[b.wish] == nil && slices.Contains(wishes, b.wish) {
			kept[b.wish] = b
		} else if err := s.remove(ctx, b); err != nil {
			s.say("%s", explain(err))
		}
	}
	running := sync.OnceValues(func() ([]probes.Process, error) { return matching(ctx, s.client, &s.target) })
	body := dap.SetBreakpointsResponseBody{Breakpoints: []dap.Breakpoint{}}
	delete(s.breakpoints, group)
	for _, w := range wishes {
		b := kept[w]
		if delete(kept, w); b == nil {
			b = s.place(ctx, w, running)
		}
		s.breakpoints[group] = append(s.breakpoints[group], b)
		body.Breakpoints = append(body.Breakpoints, b.shown)
	}
	return body
}

func (s *session) spec(w wish) map[string]any {
	limits := map[string]any{}
	spec := map[string]any{"target": s.target, "when": w.when, "log": w.log, "ttl": lease.String(), "limits": limits}
	if w.log == "" {
		limits["frames"] = usualFrames
	}
	switch {
	case w.path != "":
		spec["file"], spec["line"] = w.path, w.line
	case w.on != "":
		spec["on"] = w.on
	default:
		spec["function"], spec["record"] = w.function, probes.DefaultRecord()
	}
	maps.Copy(limits, s.limits)
	return spec
}

func (s *session) place(ctx context.Context, w wish, running func() ([]probes.Process, error)) *breakpoint {
	s.lastID++
	b := &breakpoint{wish: w, shown: dap.Breakpoint{Id: s.lastID}, seen: map[string]bool{}}
	var err error
	if w.path != "" {
		b.shown.Line = w.line - 1 + s.firstLine
		err = s.checkLine(ctx, w, running)
	}
	var p probes.Probe
	if err == nil { // a request that is given up may still place its probe, and only the answer says which
		p, err = s.client.CreateProbe(context.WithoutCancel(ctx), s.spec(w), false)
	}
	if err != nil {
		b.shown.Message = explain(err)
		return b
	}
	if w.path != "" {
		s.sources.learn(w.path, p.File)
	}
	var warnings []string
	for _, warning := range p.Warnings {
		if warning.Code != probes.OtherFolder { // which a checkout nearly always is
			warnings = append(warnings, explain(errors.New(warning.Reason)))
		}
	}
	b.probe, b.warnings = p.ID, strings.Join(warnings, "; ")
	b.shown.Verified, b.shown.Message = true, b.warnings
	s.follow(ctx, b)
	return b
}

// checkLine refuses a line that is other code in the editor than in every running build. An editor
// sends all its breakpoints, those in another service's main.go or in a file since edited too.
func (s *session) checkLine(ctx context.Context, w wish, running func() ([]probes.Process, error)) error {
	processes, err := running()
	if err != nil {
		return err
	}
	for _, p := range processes {
		if err = s.sources.differs(ctx, p.Build, w.path, w.line); err == nil {
			return nil
		}
	}
	return err
}

func (s *session) remove(ctx context.Context, b *breakpoint) error {
	if b.probe == "" {
		return nil
	}
	id := b.probe
	s.forget(b)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTime)
	defer cancel()
	if err := s.client.DeleteProbe(ctx, id); err != nil && !isGone(err) {
		return fmt.Errorf("probe %s could not be removed, and expires within %v: %w", id, lease, err)
	}
	return nil
}

// forget drops a breakpoint's probe and its snapshots.
func (s *session) forget(b *breakpoint) {
	b.unfollow()
	b.probe = ""
	isIts := func(h hit) bool { return h.of == b }
	shown := slices.DeleteFunc(slices.Clone(s.hits[:s.next]), isIts)
	s.hits, s.next = slices.DeleteFunc(s.hits, isIts), len(shown)
}

func isGone(err error) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && e.Status == http.StatusNotFound
}

func (s *session) removeAll(ctx context.Context) (err error) {
	for _, group := range s.breakpoints {
		for _, b := range group {
			err = errors.Join(err, s.remove(ctx, b))
		}
	}
	return err
}

func (s *session) renew(ctx context.Context) {
	for _, group := range s.breakpoints {
		for _, b := range group {
			if b.probe == "" {
				continue
			}
			if _, err := s.client.PatchRevision(ctx, b.probe, 0, map[string]string{"ttl": lease.String()}); err != nil {
				s.say("Probe %s could not be kept from expiring: %v", b.probe, err)
			}
		}
	}
}
