package truth

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/e2e/internal/oracle/recorder"
	"github.com/borescope/borescope/probes"
)

// What a trap costs, in microseconds, as docs/evidence.md has it.
const emulatedTrap, steppedTrap = 0.7, 11.0

// A judge compares what probes saw with the truth.
type judge struct {
	*subject
	*score
	sourced bool // the planner has the build's own source
}

// verdict scores whether a line could be probed.
func (j *judge) verdict(i int, refusal error) {
	line, ran := j.Lines[i], j.truth.Runs[i] > 0
	j.probed.add(refusal == nil, 1)
	if ran {
		j.probedRan.add(refusal == nil, 1)
	}
	if refusal != nil {
		j.refused.add(line.Statement+": "+refusal.Error(), line.String(), 1)
	}
}

// line scores the hits of a line probe.
func (j *judge) line(i int, p *direct.Probe) {
	line, counters := j.Lines[i], p.Counters()
	if j.truth.Unsteady[i] {
		j.unsteady = append(j.unsteady, line.String())
		return
	}
	j.counted++
	if runs := j.truth.Runs[i]; counters.Hits != runs {
		j.wrongCounts = append(j.wrongCounts, fmt.Sprintf("%v: %s in %s ran %d times, and had %d hits", line.Place, line.Statement, line.Declaration, runs, counters.Hits))
		return // its hits cannot be lined up with its runs
	}
	if counters.Hits == 0 {
		return
	}
	stepped := float64(counters.Spent / steppedCharge)
	j.costs = append(j.costs, (stepped*steppedTrap+(float64(counters.Traps)-stepped)*emulatedTrap)/float64(counters.Hits))
	j.traps = append(j.traps, float64(counters.Traps)/float64(counters.Hits))
	j.stepped.add(stepped > 0, 1)

	seen := j.truth.Seen[i]
	if len(p.Snapshots) != len(seen) {
		j.wrongCounts = append(j.wrongCounts, fmt.Sprintf("%v: %d snapshots, and not %d", line.Place, len(p.Snapshots), len(seen)))
		return
	}
	wrong, shown := map[string]bool{}, map[string]bool{}
	for hit, snapshot := range p.Snapshots {
		values := slices.Concat(snapshot.Args, snapshot.Locals)
		j.coverage(line, values, 1/float64(len(seen)))
		for _, v := range values {
			if !token.IsIdentifier(v.Name) || v.Name == "_" || !says(v) && v.Initial == nil {
				continue
			}
			shown[v.Name] = true
			if fault := j.variable(line, v, seen[hit]); fault != "" && !wrong[v.Name] {
				wrong[v.Name] = true
				j.wrongValues = append(j.wrongValues, fmt.Sprintf("%v: %s (hit %d in %s)", line.Place, fault, hit+1, line.Declaration))
			}
		}
	}
	j.shown += len(shown)
}

// coverage scores which of the variables in scope one hit has read.
func (j *judge) coverage(line oracle.Line, values []probes.Value, weight float64) {
	for _, variable := range line.Variables {
		why, hasInitial := "it is not listed", false
		if at := slices.IndexFunc(values, func(v probes.Value) bool { return v.Name == variable.Name }); at >= 0 {
			why, hasInitial = whyMissing(values[at]), values[at].Initial != nil
		}
		j.read.add(why == "", weight)
		j.readOrInitial.add(why == "" || hasInitial, weight)
		j.of(line.Package).add(why == "", weight)
		if variable.Uncaptured && why != "" {
			why = "(the closure does not use it) " + why
		}
		if why != "" {
			j.missing.add(why, line.String()+" "+variable.Name, weight)
		}
		if variable.TestedError {
			if j.errors.add(why == "", weight); why != "" {
				j.missingErrors.add(why, line.String()+" "+variable.Name, weight)
			}
		}
	}
}

// whyMissing returns why a variable, or a field of it, was not read, or "".
// What the probe's own limits left out counts as read.
func whyMissing(v probes.Value) string {
	if why := v.Unavailable; why != nil && why.Code != probes.DepthLimit && why.Code != probes.SizeLimit {
		return string(why.Code) + ": " + why.Reason
	}
	if v.Kind == "struct" || v.Kind == "array" || v.Kind == "interface" {
		for _, part := range v.Children {
			if why := whyMissing(part); why != "" {
				return "(a part) " + strings.TrimPrefix(why, "(a part) ")
			}
		}
	}
	return ""
}

// says reports whether a value makes any claim.
func says(v probes.Value) bool {
	return v.Value != nil || v.Base64 != "" || v.Nil || v.Address != "" || v.Len != nil && v.Kind != "array" ||
		v.Kind == "interface" && (len(v.Children) > 0 || v.Unavailable != nil && v.Unavailable.Code == probes.DepthLimit) ||
		slices.ContainsFunc(v.Children, says)
}

// variable returns what is wrong with a variable that a hit shows, or "".
func (j *judge) variable(line oracle.Line, v probes.Value, seen []recorder.Variable) string {
	at := slices.IndexFunc(line.Variables, func(in oracle.Variable) bool { return in.Name == v.Name })
	if at < 0 && says(v) {
		return v.Name + " is not in scope, and is shown as " + direct.Render(v)
	}
	if at < 0 {
		return v.Name + " is not in scope, and has the initial value " + direct.Render(*v.Initial)
	}
	if fault := j.compare(v, seen[at].Now); fault != "" {
		return v.Name + fault
	}
	if initial := v.Initial; initial != nil {
		fault := j.compare(*initial, seen[at].Initial)
		// Without source, a variable that the compiler has left out is not known to hide
		// another. That one is listed with its own line, and the copy cannot see its first value.
		if fault != "" && !j.sourced && slices.Contains(line.Variables[at].Hides, initial.DeclaredAt) {
			j.hidden[line.String()+" "+v.Name] = true
		} else if fault != "" {
			return "initial(" + v.Name + ")" + fault
		}
	}
	return ""
}

// compare returns the path to the first part of a value that is wrong and how
// it is, or "". Addresses, capacities and the entries of maps are not compared:
// they differ from build to build. Nor is a known type that is not shown as its fields.
func (j *judge) compare(v probes.Value, id recorder.ID) string {
	if id == 0 || !says(v) || v.Synthetic {
		return ""
	}
	want := j.truth.Nodes[id]
	if !agrees(v, want) {
		shown := v
		shown.Children, shown.Chain, shown.Type, shown.Name = nil, nil, "", ""
		text, _ := json.Marshal(shown)
		return fmt.Sprintf(" is %v, and is shown as %s", want, text)
	}
	for n, child := range v.Children {
		path := fmt.Sprintf("[%d]", n)
		switch want.Kind {
		case reflect.Struct:
			n, path = slices.Index(want.Names, child.Name), "."+child.Name
		case reflect.Pointer, reflect.Interface:
			path = "→"
		default:
		}
		if n < 0 || n >= len(want.Children) {
			continue
		}
		if fault := j.compare(child, want.Children[n]); fault != "" {
			return path + fault
		}
	}
	return ""
}

// agrees compares a value apart from its children.
func agrees(v probes.Value, want recorder.Node) bool {
	if v.Kind != want.Kind.String() || v.Len != nil && *v.Len != int64(want.Len) {
		return false
	}
	// A slice's length may be known when its pointer is not.
	if v.Nil != want.Nil && (v.Nil || v.Unavailable == nil || want.Kind != reflect.Slice) {
		return false
	}
	text, _ := base64.StdEncoding.DecodeString(v.Base64)
	switch {
	case want.Kind == reflect.Func || want.Kind == reflect.UnsafePointer || v.Value == nil && v.Base64 == "":
		return true
	case v.Value != nil:
		text = []byte(*v.Value)
	}
	return string(text) == want.Text || v.Truncated && strings.HasPrefix(want.Text, string(text))
}

// calls scores the return lines of a method probe. Where some calls are inlined
// and unseen, those that are seen must come in order among the true ones.
func (j *judge) calls(i int, p *direct.Probe) {
	fn, rest := j.Functions[i], j.truth.Returns[i]
	exact := p.Counters().Hits == uint64(len(rest))
	for n, snapshot := range p.Snapshots {
		at := 0
		if !exact && snapshot.ReturnLine != 0 {
			at = slices.Index(rest, snapshot.ReturnLine)
		}
		if at < 0 || len(rest) == 0 || snapshot.ReturnLine != 0 && snapshot.ReturnLine != rest[at] {
			j.wrongReturns = append(j.wrongReturns, fmt.Sprintf("%v: call %d of %s is said to return at line %d; the calls from it on return at %v",
				fn.Place, n+1, snapshot.Function, snapshot.ReturnLine, rest[:min(len(rest), 5)]))
			return
		}
		if rest = rest[at+1:]; snapshot.Outcome == probes.Returned {
			j.returnLines.add(snapshot.ReturnLine != 0, 1)
		}
	}
}
