package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/valuepath"
	"github.com/borescope/borescope/probes"
)

const (
	usualWait = 15 * time.Second
	maxCount  = 50
)

var brief = render.Style{Brief: true, Width: 120}

// withSource lists a recording beside its source.
func withSource(ctx context.Context, c *client.Client) render.Style {
	style := brief
	style.Source = c.Sources(ctx)
	return style
}

func capture(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	v, err := newVisit(arguments, usualWait)
	if err != nil {
		return err
	}
	count, err := v.takeNumber("count", 3, 1, maxCount)
	if err != nil {
		return err
	}
	if v.limits["burst"] == nil {
		v.limits["burst"] = count // so that none of them waits for the rate
	}
	return v.run(ctx, c, count, a, func(p *probes.Probe) error { return showResults(ctx, c, p, a) })
}

func record(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	v, err := newVisit(arguments, usualWait)
	if err != nil {
		return err
	}
	steps := probes.DefaultRecord()
	if steps.Calls, err = v.takeNumber("calls", steps.Calls, 0, probes.MaxRecordCalls); err != nil {
		return err
	}
	v.spec["record"] = steps
	return v.run(ctx, c, 1, a, func(p *probes.Probe) error { return showResults(ctx, c, p, a) })
}

func showResults(ctx context.Context, c *client.Client, p *probes.Probe, a *answer) error {
	if p.Metric != nil {
		return showMetric(ctx, c, p, a)
	}
	snapshots, err := c.Snapshots(ctx, p.ID, maxCount)
	if err != nil {
		return err
	}
	slices.Reverse(snapshots)
	showSnapshots(withSource(ctx, c), snapshots, a)
	return nil
}

func showMetric(ctx context.Context, c *client.Client, p *probes.Probe, a *answer) error {
	var all probes.Aggregate
	if err := c.Do(ctx, http.MethodGet, "/probes/"+p.ID+"/series", nil, &all); err != nil {
		return err
	}
	var table strings.Builder
	if err := render.Table(&table, render.Series(&all)); err != nil {
		return err
	}
	if left := a.data(split(table.String())); left > 0 {
		a.say("Left out: %d series.", left)
	}
	return nil
}

func snapshotLines(style render.Style, s *probes.Snapshot) []string {
	return split(style.Snapshot(s, fmt.Sprintf("snapshot %s on %s/%d", s.ID, s.Host, s.PID)))
}

// showSnapshots shows the first as far as it fits, and then those that fit whole.
func showSnapshots(style render.Style, snapshots []probes.Snapshot, a *answer) {
	var lines, leftOut []string
	for i := range snapshots {
		more := slices.Concat(lines, snapshotLines(style, &snapshots[i]))
		if i == 0 || len(leftOut) == 0 && a.fits(more) {
			lines = more
		} else {
			leftOut = append(leftOut, snapshots[i].ID)
		}
	}
	if left := a.data(lines); left > 0 {
		a.say("Left out: %s of it. Call open with from %d.", render.Count(left, "line"), len(lines)-left+1)
	}
	if len(leftOut) > 0 {
		a.say("Left out: %s, such as %s.", render.Count(len(leftOut), "snapshot"), strings.Join(leftOut[:min(len(leftOut), 5)], ", "))
	}
	a.say("Fields that are zero are not shown, and … is more that open can show.")
}

func catchErrors(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	const enough = 500 // snapshots
	v, err := newVisit(arguments, 10*time.Second)
	if err != nil {
		return err
	}
	if v.spec["on"] == nil {
		v.spec["on"] = probes.OnError
	}
	return v.run(ctx, c, enough, a, func(p *probes.Probe) error { return showGroups(ctx, c, p, a) })
}

// showGroups lists where errors or panics came from, and then an example of each, as far as there is room.
func showGroups(ctx context.Context, c *client.Client, p *probes.Probe, a *answer) error {
	const examples = 5
	groups, err := client.List[probes.Group](ctx, c, "/probes/"+p.ID+"/groups", nil, 0)
	if err != nil {
		return err
	}
	var lines []string
	for _, g := range groups {
		lines = append(lines, linef("×%d %s %s:%d %s %.200q, as in snapshot %s",
			g.Count, render.Place(&probes.Spec{Function: g.Function}), path.Base(g.File), g.Line, g.Type, g.Text, g.Snapshot))
	}
	if left := a.data(lines); left > 0 {
		a.say("Left out: %s. Give a function_pattern.", render.Count(left, "origin"))
		return nil
	}
	snapshots := make([]probes.Snapshot, min(len(groups), examples))
	for i := range snapshots {
		if snapshots[i], err = c.Snapshot(ctx, groups[i].Snapshot); err != nil {
			return err
		}
	}
	showSnapshots(brief, snapshots, a)
	return nil
}

func open(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	var ask struct {
		Snapshot, Path string
		Frame, From    int
	}
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	id := path.Base(strings.TrimSpace(ask.Snapshot)) // a link will do
	if id == "." {
		return invalid("snapshot", "give the ID of a snapshot, from an earlier answer")
	}
	s, err := c.Snapshot(ctx, id)
	if err != nil {
		return err
	}
	lines, err := opened(withSource(ctx, c), &s, ask.Frame, ask.Path)
	if err != nil {
		return err
	}
	if ask.From < 0 || ask.From > len(lines) {
		return invalid("from", "from is %d, and there are %s", ask.From, render.Count(len(lines), "line"))
	}
	if left := a.data(lines[max(ask.From, 1)-1:]); left > 0 {
		a.say("Left out: %s. Give a longer path, or go on with from %d.", render.Count(left, "line"), len(lines)-left+1)
	}
	a.say("Dashboard: %s/snapshots/%s", c.Server(), url.PathEscape(s.ID))
	return nil
}

func opened(style render.Style, s *probes.Snapshot, frame int, at string) ([]string, error) {
	variables := valuepath.Variables(s)
	switch at = strings.TrimSpace(at); {
	case frame < 0 || frame > 0 && frame >= len(s.Stack):
		return nil, invalid("frame", "frame is %d, and the stack has %s, from 0", frame, render.Count(len(s.Stack), "frame"))
	case frame > 0 && s.Stack[frame].Unavailable != nil:
		return nil, invalid("frame", "that frame has no variables: %s", s.Stack[frame].Unavailable.Reason)
	case frame > 0 && s.Stack[frame].Variables == nil:
		return nil, invalid("frame", "that frame's variables were not captured; capture again with limits.frames at %d", frame)
	case frame > 0:
		variables = s.Stack[frame].Variables
	case at == "":
		style.Stack = true
		return snapshotLines(style, s), nil
	}
	if at == "" {
		return split(brief.Variables(variables)), nil
	}
	v, err := valuepath.Find(variables, at)
	if err != nil {
		return nil, err
	}
	return split(render.Style{Width: brief.Width}.Variables(valuepath.Named(at, v))), nil
}
