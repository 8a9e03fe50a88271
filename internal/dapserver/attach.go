package dapserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// usualFrames is how many callers' variables a stop has, unless attach's limits say.
const usualFrames = 3

// attachment is what attach settles.
type attachment struct {
	target probes.Target
	limits map[string]any // as the user wrote them, for the server to judge
}

func (s *session) initialize(_ context.Context, text json.RawMessage) (any, error) {
	editor := dap.InitializeRequestArguments{LinesStartAt1: true, ColumnsStartAt1: true}
	if len(text) > 0 {
		if err := json.Unmarshal(text, &editor); err != nil {
			return nil, err
		}
	}
	if editor.PathFormat == "uri" {
		return nil, errors.New("borescope takes paths, not URIs")
	}
	if !editor.LinesStartAt1 {
		s.firstLine = 0
	}
	if !editor.ColumnsStartAt1 {
		s.firstColumn = 0
	}
	return dap.Capabilities{
		SupportsConfigurationDoneRequest: true, SupportsConditionalBreakpoints: true, SupportsLogPoints: true,
		SupportsFunctionBreakpoints: true, SupportsStepBack: true, SupportsEvaluateForHovers: true,
		SupportsExceptionInfoRequest: true, SupportsExceptionFilterOptions: true,
		ExceptionBreakpointFilters: []dap.ExceptionBreakpointsFilter{
			{Filter: "error", Label: "Errors", Description: "Where an error is born, in the service's own code", SupportsCondition: true},
			{Filter: "panic", Label: "Panics", Description: "Every panic, recovered or not", SupportsCondition: true},
		},
	}, nil
}

// attachArguments are among others that an editor adds.
type attachArguments struct {
	Target json.RawMessage
	Limits map[string]any
	Cwd    string // the local checkout
}

func (s *session) attach(ctx context.Context, ask attachArguments) (any, error) {
	if s.client != nil {
		return nil, errors.New("it is attached already")
	}
	// A misspelt field would widen the target.
	var target probes.Target
	strict := json.NewDecoder(bytes.NewReader(ask.Target))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&target); err != nil && len(ask.Target) > 0 {
		return nil, fmt.Errorf(`"target" must be like {"service": "shop"}: %w`, err)
	}
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	var who probes.Caller
	if err := c.Do(ctx, http.MethodGet, "/session", nil, &who); err != nil {
		return nil, err
	}
	if who.Role == probes.RoleViewer {
		return nil, fmt.Errorf("a breakpoint needs the role prober, and %q has the role viewer", who.Name)
	}
	processes, err := matching(ctx, c, &target)
	if err != nil {
		return nil, err
	}
	s.client, s.attachment = c, attachment{target: target, limits: ask.Limits}
	s.sources = newSources(c, ask.Cwd)
	s.say("Attached to %s as %s; processes: %d. Nothing is stopped: each stop is a snapshot, and Continue shows the next.",
		render.Target(target), who.Name, len(processes))
	s.event("initialized", nil)
	return nil, nil
}

// matching returns a target's processes, of which there must be some.
func matching(ctx context.Context, c *client.Client, target *probes.Target) ([]probes.Process, error) {
	all, err := client.List[probes.Process](ctx, c, "/processes", nil, 0)
	if err != nil {
		return nil, err
	}
	agents, err := client.List[probes.Agent](ctx, c, "/agents", nil, 0)
	if err != nil {
		return nil, err
	}
	hosts := map[string]bool{}
	for _, a := range agents {
		hosts[a.Name] = target.MatchesAgent(&a)
	}
	refusal := &probes.Refusal{Code: probes.NoTarget, Detail: "no process matches the target " + render.Target(*target)}
	var found []probes.Process
	for _, p := range all {
		if hosts[p.Host] && target.Matches(&p) {
			found = append(found, p)
		}
		if suggestion := fmt.Sprintf(`{"service": %q}`, p.Service); !slices.Contains(refusal.Suggestions, suggestion) {
			refusal.Suggestions = append(refusal.Suggestions, suggestion)
		}
	}
	if render.Target(*target) == "" {
		refusal.Detail, found = `attach needs a "target"`, nil
	}
	if len(found) == 0 {
		return nil, refusal
	}
	return found, nil
}

func (s *session) configurationDone(ctx context.Context, _ json.RawMessage) (any, error) {
	s.configured = true
	s.showNext(ctx)
	return nil, nil
}

func (s *session) disconnect(ctx context.Context, _ json.RawMessage) (any, error) {
	s.ended = true
	return nil, s.removeAll(ctx)
}
