package gather_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/probes"
)

func process(pid int) probes.Looked {
	return probes.Looked{ProcessID: probes.ProcessID{Host: "h", PID: pid}}
}

// tree returns a value with so many levels, and ten children at each.
func tree(levels int) probes.Value {
	v := probes.Value{Name: "field", Type: "main.T", Kind: "struct"}
	for range 10 * min(levels-1, 1) {
		v.Children = append(v.Children, tree(levels-1))
	}
	return v
}

func TestWhatIsCutToFitSaysSo(t *testing.T) {
	values := []probes.Value{tree(4)}
	if !gather.Fit(values, 10_000) || gather.WeighValues(values) > 10_000 {
		t.Fatalf("it weighs %d", gather.WeighValues(values))
	}
	if last := values[0].Children[9]; last.Children != nil || last.Unavailable.Code != probes.SizeLimit {
		t.Errorf("a child is %+v", last)
	}
	if gather.Fit(values, 10) {
		t.Error("it fits in 10 bytes")
	}
}

func TestAFleetsAnswerIsBoundedAndAccountsForAll(t *testing.T) {
	const processes, groups = 30, 100
	variables := []probes.Value{tree(3)}
	all := gather.NewStacks(2)
	for pid := range processes {
		part := &probes.Goroutines{GoroutineCounts: probes.GoroutineCounts{Total: 3*groups + 1, Moved: 1}}
		for i := range groups {
			stack := []probes.Frame{{Function: strings.Repeat("f", 100)}}
			example := probes.Goroutine{Stack: []probes.Frame{{Function: stack[0].Function, Variables: variables}}}
			id := fmt.Sprint(pid, " ", i)
			if i == 0 {
				id = "shared"
			}
			part.Items = append(part.Items, probes.GoroutineGroup{ID: id, Count: 3, Stack: stack, Examples: []probes.Goroutine{example}})
			part.Waits = append(part.Waits, probes.Wait{Awaited: probes.Awaited{Kind: probes.WaitChannel}, Count: 2})
		}
		part.Waits[groups-1] = probes.Wait{Awaited: probes.Awaited{Kind: probes.WaitMutex}, Count: 1}
		all.Add(process(pid), part)
	}
	answer := all.Done()
	if g := answer.Items[0]; g.ID != "shared" || g.Count != 3*processes || len(g.Processes) != processes || len(g.Examples) != 2 {
		t.Errorf("the first group is %s, of %d in %d processes", g.ID, g.Count, len(g.Processes))
	}
	sum := answer.Moved + answer.Omitted
	for _, g := range answer.Items {
		sum += g.Count
	}
	if len(answer.Items) != probes.MaxGroups || sum != answer.Total || answer.Total != processes*(3*groups+1) {
		t.Errorf("%d groups have %d of %+v", len(answer.Items), sum, answer.GoroutineCounts)
	}
	if w := answer.Waits; len(w) != probes.MaxWaits || w[processes-1].Kind != probes.WaitMutex || len(answer.Warnings) == 0 {
		t.Errorf("there are %d waits, and the warnings %v", len(w), answer.Warnings)
	}
	if text, err := json.Marshal(answer); err != nil || len(text) > gather.AnswerBytes {
		t.Errorf("it has %d bytes: %v", len(text), err)
	}
}

func TestAnAnswerThatDoesNotFitItsQuestionIsMissing(t *testing.T) {
	values, stacks := gather.NewValues([]string{"a", "b"}), gather.NewStacks(1)
	values.Add(process(1), make([]probes.Value, 1))
	stacks.Add(process(1), nil)
	if e, g := values.Done(), stacks.Done(); len(e.Items)+len(g.Processes) != 0 || len(e.Missing)+len(g.Missing) != 2 {
		t.Errorf("got %+v and %+v", e, g)
	}
}
