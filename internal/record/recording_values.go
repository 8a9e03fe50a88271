package record

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// In bytes of JSON: all the values of a recording's steps, and one of them.
const (
	recordingValueBytes = 1 << 20
	leastValueBytes     = 2 << 10
	mostValueBytes      = 16 << 10
)

var (
	neverRead = &probes.Note{Code: probes.OptimizedOut, Reason: "no later step has it: it was assigned again, or its scope ended"}
	overtaken = &probes.Note{
		Code: probes.OptimizedOut, Reason: "a line that is no step may have assigned it again before it could be read",
	}
	unprepared = &probes.Note{Code: probes.Unreadable, Reason: "which function this calls was not known in advance; record that function"}
	noResults  = &probes.Note{
		Code: probes.OptimizedOut, Reason: "the call is inlined, so it leaves its results nowhere; see what its line assigned",
	}
	handedOn = &probes.Note{Code: probes.Redacted, Reason: "a line that led to this call names a secret"}
)

// value decodes a root of a step's record. end, which may be nil, fills holes in arguments.
func (p *presenter) value(r *record, root *capture.Root, end *record, secret bool) probes.Value {
	var v probes.Value
	t := tree{record: r, budget: min(p.valueShare, max(p.values, 0)), sparing: true}
	before := t.budget
	if secret && root.Type != nil && redact.HoldsText(root.Type) {
		v = missing(root.Type, handedOn)
	} else {
		v = t.root(root, end)
	}
	v.Name, v.IsError = root.Name, root.IsError
	t.charge(&v)
	if p.values -= before - t.budget; p.values < 0 {
		p.overdrawn = -p.values
	}
	return v
}

func (p *presenter) parsed(data []byte) *record {
	if data == nil {
		return nil
	}
	r, err := parse(p.schema, data)
	if err != nil || r.block == nil {
		return nil
	}
	return r
}

// group decodes the roots of a group, or returns nil if the record does not have it.
func (p *presenter) group(r *record, group capture.Group, end *record, secret bool) []probes.Value {
	if r == nil || !slices.Contains(r.layout.Groups, group) {
		return nil
	}
	values := []probes.Value{}
	for i := range r.layout.Roots {
		if root := &r.layout.Roots[i]; root.Group == group {
			values = append(values, p.value(r, root, end, secret))
		}
	}
	return values
}

func (p *presenter) callValues(to *probes.Call, c *call, secret bool) {
	start, end := p.parsed(c.start), p.parsed(c.end)
	if end != nil {
		end.start = start
	}
	to.Args, to.Results = p.group(start, capture.Args, end, secret), p.group(end, capture.Results, nil, secret)
	if to.Args == nil && c.inlined == nil {
		to.Args = []probes.Value{{Name: "...", Unavailable: unprepared}}
	}
	if to.Results == nil && to.Outcome == probes.Returned {
		why := unprepared
		if c.inlined != nil {
			why = noResults
		}
		to.Results = []probes.Value{{Name: "...", Unavailable: why}}
	}
	if value := p.group(p.parsed(c.panic), capture.Panic, nil, false); len(value) > 0 {
		to.Panic = &value[0]
	}
}

// asDeclared returns a first argument as its function has it. The wrapper of a method of T is passed a *T.
func asDeclared(first probes.Value, function string) probes.Value {
	receiver := function[:max(strings.LastIndexByte(function, '.'), 0)]
	if first.Kind != "ptr" || len(first.Children) != 1 || "*"+path.Base(receiver) != first.Type {
		return first
	}
	value := first.Children[0]
	value.Name = first.Name
	return value
}

// variables are those of one call, as they were last shown.
type variables struct {
	args     []probes.Value
	assigned []shownVariable // that are in scope, oldest first
	hidden   []*change       // that wait until their variables' names mean them again
}

type shownVariable struct {
	*capture.Variable
	value probes.Value
}

func passed(args []probes.Value) *variables { return &variables{args: args} }

// leave forgets the variables that are not in scope at a line, and returns their names.
func (vs *variables) leave(line int) (left []string) {
	vs.assigned = slices.DeleteFunc(vs.assigned, func(v shownVariable) bool {
		gone := !inScope(v.Variable, line)
		if gone {
			left = append(left, v.Name)
		}
		return gone
	})
	return left
}

// visible returns the changes to show with a line. One to a variable that another hides there is put off.
func (vs *variables) visible(s *step) (list []*change) {
	all := slices.DeleteFunc(vs.hidden, func(c *change) bool {
		again := func(other *change) bool { return other.Variable == c.Variable }
		return !inScope(c.Variable, s.line) || slices.ContainsFunc(s.changes, again)
	})
	vs.hidden = nil
	for _, c := range append(all, s.changes...) {
		hides := func(v *capture.Variable) bool { return v.Name == c.Name && v.Line > c.Line }
		if c.Perhaps && (slices.ContainsFunc(vs.assigned, func(v shownVariable) bool { return hides(v.Variable) }) ||
			slices.ContainsFunc(s.changes, func(other *change) bool { return hides(other.Variable) })) {
			vs.hidden = append(vs.hidden, c)
		} else {
			list = append(list, c)
		}
	}
	return list
}

// line returns the step of a line. A variable that it perhaps assigned is
// among those that it changed if that is not as it was last shown.
func (p *presenter) line(s *step, at position) probes.Step {
	out := probes.Step{Line: s.line, AtNS: s.at, Round: s.round, Left: at.leave(s.line), Changed: []probes.Value{}}
	for _, c := range at.visible(s) {
		budget := p.values
		v := p.changedValue(c, at.secret)
		i := slices.IndexFunc(at.assigned, func(known shownVariable) bool { return isSame(known.Variable, c.Variable) })
		var last *probes.Value
		if i >= 0 {
			last = &at.assigned[i].value
		} else if arg := slices.IndexFunc(at.args, func(arg probes.Value) bool { return arg.Name == c.Name }); arg >= 0 {
			last = &at.args[arg]
		}
		if c.Perhaps && !isNews(c, last, v) {
			p.values = budget
			continue
		}
		if c.Perhaps && !isThere(v) && v.Unavailable.Code != probes.Redacted {
			v.Unavailable = &probes.Note{Code: v.Unavailable.Code, Reason: "it may have changed, and " + v.Unavailable.Reason}
		}
		out.Changed = append(out.Changed, v)
		if i >= 0 {
			at.assigned[i].value = v
			continue
		}
		at.assigned = append(at.assigned, shownVariable{c.Variable, v})
		if c.Line != 0 {
			out.Declared = append(out.Declared, c.Name)
		}
	}
	return out
}

// takeResults gives the variables of x, y := f() that no site has, as when their scope ends with the
// line, the results of that call. Of two such calls on a line, the outer one comes later.
func (vs *variables) takeResults(s *step, line *probes.Step, call *probes.Call) {
	for _, c := range s.changes {
		i := slices.IndexFunc(line.Changed, func(v probes.Value) bool { return v.Name == c.Name })
		if c.Callee == "" || i < 0 || !strings.HasSuffix(call.Function, "."+c.Callee) {
			continue
		}
		if c.own == nil {
			c.own = new(line.Changed[i])
		}
		v := *c.own
		// A result of another type is converted, if only to an interface.
		if c.Result < len(call.Results) && !isThere(v) && v.Unavailable.Code != probes.Redacted {
			if result := call.Results[c.Result]; isThere(result) && c.Type != nil && result.Type == c.Type.Name {
				v = result
				v.Name, v.IsError = c.Name, false
			}
		}
		line.Changed[i] = v
		for j := range vs.assigned {
			if isSame(vs.assigned[j].Variable, c.Variable) {
				vs.assigned[j].value = v
			}
		}
	}
}

// isNews reports whether a variable that was perhaps assigned must be shown, so that what was last shown does not mislead.
func isNews(c *change, last *probes.Value, now probes.Value) bool {
	switch {
	case last == nil:
		return false
	case isThere(now):
		return !isThere(*last) || !sameValue(*last, now)
	}
	return isThere(*last) && !c.Quiet && c.outlived
}

func (p *presenter) changedValue(c *change, secret bool) probes.Value {
	if r := p.parsed(c.data); r != nil && c.root < len(r.layout.Roots) {
		return p.value(r, &r.layout.Roots[c.root], nil, secret)
	}
	v := probes.Value{Name: c.Name, Unavailable: neverRead}
	if c.overtaken {
		v.Unavailable = overtaken
	}
	if p.values -= valueBytes; c.Type != nil {
		v.Type, v.Kind = c.Type.Name, c.Type.Kind.String()
	}
	return v
}

func isThere(v probes.Value) bool { return v.Unavailable == nil || v.Children != nil }

// sameValue reports whether two readings show no difference. Addresses change when a stack moves,
// and what did not fit in one of them cannot be compared.
func sameValue(a, b probes.Value) bool {
	if a.Unavailable != nil || b.Unavailable != nil {
		return true
	}
	for i := range min(len(a.Children), len(b.Children)) {
		if !sameValue(a.Children[i], b.Children[i]) {
			return false
		}
	}
	if a.Key != nil && b.Key != nil && !sameValue(*a.Key, *b.Key) {
		return false
	}
	return a.Nil == b.Nil && a.Base64 == b.Base64 && reflect.DeepEqual(a.Value, b.Value) && reflect.DeepEqual(a.Len, b.Len)
}
