package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/validate"
)

// Bounds on looks. Each that is under way may hold an answer of gather.AnswerBytes.
const (
	maxLooksEach = 2 // for one token
	maxLooks     = 4
	maxLookedAt  = 2000 // processes
	askedAtOnce  = 16

	// answerTime is left to an agent's answer for its way back.
	answerTime = time.Second
)

func (a *API) eval(c *call) error {
	req := probes.EvalRequest{Limits: probes.DefaultLimits()}
	if _, err := c.body(&req); err != nil {
		return err
	}
	if err := validate.TidyEval(&req); err != nil {
		return err
	}
	all := gather.NewValues(req.Expressions)
	l := look{question: wire.Look{Eval: &req}, instances: req.Limits.Instances, answer: &all.Look}
	err := a.look(c, "process.eval", &req, l, func(from probes.Looked, reply *wire.Reply) {
		all.Add(from, reply.Values)
		gather.Warn(&all.Look, reply.Warnings...)
	})
	if err != nil {
		return err
	}
	return c.replyLook(all.Done())
}

func (a *API) goroutines(c *call) error {
	req := probes.GoroutinesRequest{Examples: probes.DefaultExamples, Limits: probes.DefaultLimits()}
	if _, err := c.body(&req); err != nil {
		return err
	}
	if err := validate.TidyGoroutines(&req); err != nil {
		return err
	}
	all := gather.NewStacks(req.Examples)
	l := look{question: wire.Look{Goroutines: &req}, instances: req.Limits.Instances, answer: &all.Look}
	err := a.look(c, "process.goroutines", &req, l, func(from probes.Looked, reply *wire.Reply) {
		all.Add(from, reply.Goroutines)
	})
	if err != nil {
		return err
	}
	return c.replyLook(all.Done())
}

// replyLook is reply for a POST that has changed nothing, so its answer may be refused like that of a GET.
func (c *call) replyLook(answer any) error {
	if err := c.prepare(c.memory.encoding); err != nil {
		return err
	}
	text, err := json.Marshal(answer)
	if err == nil {
		err = c.hold(len(text))
	}
	if err == nil {
		c.write(http.StatusOK, "application/json", text)
	}
	return err
}

// A look is one question for each process of a target.
type look struct {
	question  wire.Look
	instances int // the most processes to ask, or 0
	answer    *probes.Look
}

// look asks the processes, and hands take their answers one at a time. It fails if none gives one.
func (a *API) look(c *call, action string, request any, l look, take func(probes.Looked, *wire.Reply)) error {
	target := l.question.Target()
	if err := c.caller.Permit(target); err != nil {
		return err
	}
	processes, err := a.lookedAt(c, &l)
	if err != nil {
		return err
	}
	if !a.looks.take(c.caller.ID, maxLooksEach, maxLooks) {
		return problem.TooMany("a token may have %d looks under way, and the server %d; wait for one to end", maxLooksEach, maxLooks)
	}
	defer a.looks.release(c.caller.ID)
	detail, _ := json.Marshal(request) // it came as JSON
	a.Access.Audit(c.ctx, c.caller, action, target.Service, string(detail))

	ctx, cancel := context.WithTimeout(c.ctx, hub.AskTime)
	defer cancel()
	var mu sync.Mutex
	var answered bool
	var failure error
	var failureUse int
	var asking errgroup.Group
	asking.SetLimit(askedAtOnce)
	for _, p := range processes {
		asking.Go(func() error {
			reply, err := a.askProcess(ctx, &p, l.question)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answered = true
				take(looked(&p), reply)
				return nil
			}
			why := a.explain(c, err)
			l.answer.Missing = append(l.answer.Missing, probes.Unread{
				Looked: looked(&p), Note: probes.Note{Code: why.Code, Reason: why.Detail},
			})
			if use := helpfulness(why.Status, why.Code); use > failureUse {
				failure, failureUse = err, use
			}
			return nil
		})
	}
	_ = asking.Wait() // each has kept its own error
	if !answered {
		return failure
	}
	return nil
}

// helpfulness ranks the processes' failures. A refusal says more than a silence,
// and one by a build that could judge the question more than a stripped build's.
func helpfulness(status int, code probes.Code) int {
	switch {
	case status != http.StatusUnprocessableEntity:
		return 1
	case code == probes.NoDebugInfo:
		return 2
	}
	return 3
}

// lookedAt returns the processes to ask, and lists those that cannot be as missing.
func (a *API) lookedAt(c *call, l *look) ([]probes.Process, error) {
	target := l.question.Target()
	processes := a.processes(c, *target)
	if len(processes) == 0 {
		return nil, a.Validator.NoTarget(target, c.caller.Sees)
	}
	slices.SortFunc(processes, fleet.ByPlace)
	if l.instances > 0 && len(processes) > l.instances {
		why := probes.Note{Code: probes.InstanceLimit, Reason: "other processes were chosen, as limits.instances asks"}
		for _, p := range processes[l.instances:] {
			l.answer.Missing = append(l.answer.Missing, probes.Unread{Looked: looked(&p), Note: why})
		}
		processes = processes[:l.instances]
	}
	if len(processes) > maxLookedAt {
		return nil, problem.Invalid("target",
			"the target has %d processes, and a look reads at most %d; narrow it, or set limits.instances",
			len(processes), maxLookedAt)
	}
	for _, p := range a.Fleet.Matching(*target) {
		if p.Unavailable != nil && c.caller.Sees(p.Service, p.Namespace) {
			l.answer.Missing = append(l.answer.Missing, probes.Unread{Looked: looked(&p), Note: *p.Unavailable})
		}
	}
	return processes, nil
}

func looked(p *probes.Process) probes.Looked {
	return probes.Looked{ProcessID: probes.ProcessID{Host: p.Host, PID: p.PID}, Service: p.Service, Build: p.Build, PodNames: p.PodNames}
}

func (a *API) askProcess(ctx context.Context, p *probes.Process, question wire.Look) (*wire.Reply, error) {
	deadline, _ := ctx.Deadline()
	question.PID, question.Wait = p.PID, time.Until(deadline)-answerTime
	if question.Wait <= 0 {
		return nil, problem.New(http.StatusGatewayTimeout, probes.Timeout,
			"the time ran out before its turn; look at fewer processes at once")
	}
	reply, err := a.Hub.Ask(ctx, []string{p.Host}, wire.Request{Build: p.Build, Look: &question})
	if err == nil && reply.Refusal != nil {
		return nil, reply.Refusal
	}
	return reply, err
}
