package mcpserver

import (
	"context"
	"net/url"
	"slices"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func eval(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	ask := probes.EvalRequest{Limits: probes.DefaultLimits()}
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	values, err := c.Eval(ctx, ask)
	if err != nil {
		return err
	}
	if left := a.data(split(render.Style{Width: brief.Width}.Evaluation(&values))); left > 0 {
		a.say("Left out: %s. Ask for a part of the value, or name a host or a pid.", render.Count(left, "line"))
	}
	sayMissing(&values.Look, a)
	linkService(c, ask.Target, "variables", a)
	return nil
}

func goroutines(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	ask := probes.GoroutinesRequest{Limits: probes.DefaultLimits(), Examples: probes.DefaultExamples}
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	all, err := c.Goroutines(ctx, ask)
	if err != nil {
		return err
	}
	showGoroutines(&all, ask.FunctionPattern != "", a)
	sayMissing(&all.Look, a)
	linkService(c, ask.Target, "goroutines", a)
	return nil
}

// showGoroutines shows as many groups as fit, and first those that wait for a lock or may hold one.
func showGoroutines(all *probes.Goroutines, variables bool, a *answer) {
	const mostGroups, mostWaits, valueBytes = 40, 5, 200
	groups, waits := len(all.Items), len(all.Waits)
	all.Waits = all.Waits[:min(waits, mostWaits)]
	aboutLocks := map[string]int{}
	for _, w := range all.Waits {
		for _, g := range w.Groups {
			if w.Kind.IsLock() {
				aboutLocks[g.Group] = 1
			}
		}
		for _, h := range w.PossibleHolders {
			if h.Locking {
				aboutLocks[h.Group] = 2
			}
		}
	}
	slices.SortStableFunc(all.Items, func(x, y probes.GoroutineGroup) int { return aboutLocks[y.ID] - aboutLocks[x.ID] })
	for _, g := range all.Items[:min(groups, mostGroups)] {
		for _, example := range g.Examples {
			for _, f := range example.Stack {
				for i, v := range f.Variables {
					f.Variables[i] = probes.Value{Name: v.Name, Type: v.Type, Display: render.Line(&v, valueBytes)}
				}
			}
		}
	}
	lines := func() []string { return split(brief.Goroutines(all, variables)) }
	for n := groups; n > mostGroups || n > 1 && !a.fits(lines()); n-- {
		all.Items, all.Omitted = all.Items[:n-1], all.Omitted+all.Items[n-1].Count
	}
	if left := a.data(lines()); left > 0 || len(all.Items) < groups || waits > mostWaits {
		a.say("Left out: %s, %s and %s. Give a function_pattern that fewer stacks match.",
			render.Count(groups-len(all.Items), "group"), render.Count(waits-len(all.Waits), "wait"), render.Count(left, "more line"))
	}
}

// sayMissing comes after the data, which may have been cut before it said so.
func sayMissing(look *probes.Look, a *answer) {
	if len(look.Missing) > 0 {
		first := look.Missing[0]
		a.say("Processes that gave no answer: %d, such as %s/%d: %s", len(look.Missing), first.Host, first.PID, first.Reason)
	}
	for _, warning := range look.Warnings[:min(len(look.Warnings), 3)] {
		a.say("Warning: %s", warning.Reason)
	}
}

func linkService(c *client.Client, t probes.Target, view string, a *answer) {
	link := c.Server() + "/"
	if t.Service != "" {
		link = inBuild{Service: t.Service}.link(c, url.Values{"view": {view}})
	}
	a.say("Dashboard: %s", link)
}
