package dapserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/valuepath"
	"github.com/borescope/borescope/probes"
)

const (
	valueBytes = 200     // of a value that can be opened
	textBytes  = 1 << 18 // of one that cannot, which is so shown whole
	maxHandles = 1 << 20
)

// handles number the lists of variables that an editor may ask for, until the next stop.
type handles struct {
	before int // numbers are not used again, so a stale one is refused
	lists  []func() []dap.Variable
}

func (h *handles) reset() { h.before, h.lists = h.before+len(h.lists), nil }

func (h *handles) add(list func() []dap.Variable) int {
	if len(h.lists) == maxHandles {
		h.reset()
	}
	h.lists = append(h.lists, list)
	return h.before + len(h.lists)
}

func (s *session) variables(_ context.Context, ask dap.VariablesArguments) (any, error) {
	at := ask.VariablesReference - s.handles.before - 1
	if at < 0 || at >= len(s.handles.lists) {
		return nil, errors.New("these variables are of an earlier stop")
	}
	return dap.VariablesResponseBody{Variables: window(append([]dap.Variable{}, s.handles.lists[at]()...), ask.Start, ask.Count)}, nil
}

// frame returns a frame by its ID, or nil.
func (s *session) frame(id int) *frame {
	if s.stop == nil || id < 1 || id > len(s.stop.frames) {
		return nil
	}
	return &s.stop.frames[id-1]
}

func (s *session) scopes(_ context.Context, ask dap.ScopesArguments) (any, error) {
	body := dap.ScopesResponseBody{Scopes: []dap.Scope{}}
	f := s.frame(ask.FrameId)
	if f == nil {
		return body, nil
	}
	for _, sc := range f.scopes {
		reference := s.handles.add(func() (all []dap.Variable) {
			for i, v := range sc.values {
				all = append(all, s.variable(v.Name, v.Name, &sc.values[i]))
			}
			return all
		})
		body.Scopes = append(body.Scopes, dap.Scope{Name: sc.name, VariablesReference: reference})
	}
	return body, nil
}

func (s *session) variable(name, path string, v *probes.Value) dap.Variable {
	shown := dap.Variable{
		Name: render.Text(name), Type: render.Text(v.Type), EvaluateName: path,
		PresentationHint: &dap.VariablePresentationHint{Attributes: []string{"readOnly"}},
	}
	held, room := valuepath.Held(v), textBytes
	if len(held.Children) > 0 || len(v.Chain) > 0 || v.Initial != nil {
		room = valueBytes
		shown.VariablesReference = s.handles.add(func() []dap.Variable { return s.parts(path, v) })
	}
	shown.Value = render.Line(v, room)
	if held.Unavailable != nil {
		shown.Value += " " + render.Text(held.Unavailable.Reason)
	}
	return shown
}

func (s *session) parts(path string, v *probes.Value) (all []dap.Variable) {
	below := func(step string) string {
		if path == "" {
			return ""
		}
		return path + step
	}
	for _, part := range valuepath.Parts(v) {
		all = append(all, s.variable(strings.TrimPrefix(part.Step, "."), below(part.Step), part.Value))
	}
	if held := valuepath.Held(v); held.Truncated && held.Len != nil {
		more := fmt.Sprintf(`%d more; raise "items" in attach's "limits"`, *held.Len-int64(len(held.Children)))
		all = append(all, dap.Variable{Name: "…", Value: more})
	}
	for i := range v.Chain {
		all = append(all, s.variable(fmt.Sprintf("(wraps %d)", i+1), "", &v.Chain[i]))
	}
	if v.Initial != nil {
		all = append(all, s.variable("(as passed or declared)", "", v.Initial))
	}
	return all
}

// evaluate works an expression out from the frame's variables. One that names none
// of them is of package variables, and is read from the running process, as it is now.
func (s *session) evaluate(ctx context.Context, ask dap.EvaluateArguments) (any, error) {
	text, suffix := strings.TrimSpace(ask.Expression), ""
	var v *probes.Value
	err := valuepath.ErrNoVariable
	if f := s.frame(ask.FrameId); f != nil {
		v, err = valuepath.Compute(f.values(), text)
		sure := frame{scopes: slices.DeleteFunc(slices.Clone(f.scopes), func(sc scope) bool { return sc.name == beforeGap })}
		if _, unsure := valuepath.Compute(sure.values(), text); unsure != nil {
			suffix = " (before steps that were left out)"
		}
	}
	// A hover passes over names of every kind, and a package variable's present value would pass for the snapshot's.
	if errors.Is(err, valuepath.ErrNoVariable) && ask.Context != "hover" {
		v, err = s.evaluateNow(ctx, text)
		suffix = " (now)"
	}
	if err != nil {
		return nil, err
	}
	shown := s.variable(text, text, v)
	return dap.EvaluateResponseBody{Result: shown.Value + suffix, Type: shown.Type, VariablesReference: shown.VariablesReference}, nil
}

func (s *session) evaluateNow(ctx context.Context, text string) (*probes.Value, error) {
	ask := probes.EvalRequest{Target: s.target, Expressions: []string{text}, Limits: probes.DefaultLimits()}
	if s.stop != nil {
		ask.Target.Host, ask.Target.PID = s.stop.Host, s.stop.PID
	}
	answer, err := s.client.Eval(ctx, ask)
	if err != nil {
		return nil, err
	}
	if len(answer.Items) == 1 && len(answer.Missing) == 0 {
		return &answer.Items[0].Values[0], nil
	}
	each := &probes.Value{Kind: "struct", Display: fmt.Sprintf("in %d processes", len(answer.Items)+len(answer.Missing))}
	for _, p := range answer.Items {
		each.Children = append(each.Children, valuepath.Named(fmt.Sprintf("%s/%d", p.Host, p.PID), &p.Values[0])...)
	}
	for _, p := range answer.Missing {
		each.Children = append(each.Children, probes.Value{Name: fmt.Sprintf("%s/%d", p.Host, p.PID), Unavailable: &p.Note})
	}
	return each, nil
}
