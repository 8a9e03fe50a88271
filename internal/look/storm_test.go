package look_test

import (
	"flag"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/probes"
)

var looks = flag.Int("looks", 20, "how many looks to take at the storm")

// The rules are in testdata/storm. A stack that is too deep to show has no end.
var lawful = regexp.MustCompile(`^(?:newTicket |(?:rest )?leftRest (?:left )+|(?:rest )?rightRest (?:right )+|(?:left )*|(?:right )*)` +
	`(?:(?:visit )?(?:main(?:\.func\d+(?:\.\d+)?)? )?)$`)

type stormTally struct{ stacks, moved, values int }

func (n *stormTally) checkStack(t *testing.T, g *probes.GoroutineGroup) {
	var names string
	for _, f := range g.Stack {
		if name, own := strings.CutPrefix(f.Function, "main."); own {
			names += name + " "
		} else if names != "" {
			t.Errorf("%s calls %s", f.Function, names)
		}
	}
	whole := strings.Contains(names, "main") || names == ""
	if !lawful.MatchString(names) || whole == g.StackTruncated || g.StackTruncated && len(g.Stack) != probes.MaxStackFrames {
		t.Errorf("a stack in %q, truncated %v, is %s", g.State, g.StackTruncated, names)
	}
	n.stacks += g.Count
}

// checkTicket returns its number, if that is shown.
func (n *stormTally) checkTicket(t *testing.T, ticket []probes.Value) string {
	number, written := find(ticket, "number"), find(ticket, "text")
	if number == nil || number.Value == nil || written == nil || written.Value == nil {
		return ""
	}
	if n.values++; *written.Value != strings.Repeat(*number.Value+".", 4) {
		t.Errorf("ticket %s has the text %q", *number.Value, *written.Value)
	}
	return *number.Value
}

func (n *stormTally) checkExample(t *testing.T, e *probes.Goroutine) {
	var numbers []string
	innermost := slices.IndexFunc(e.Stack, func(f probes.Frame) bool { return f.Function == "main.left" || f.Function == "main.right" })
	offsets := map[int]bool{}
	for i, f := range e.Stack {
		if ticket := find(f.Variables, "t"); ticket != nil && strings.HasPrefix(f.Function, "main.") {
			if number := n.checkTicket(t, ticket.Children); number != "" {
				numbers = append(numbers, number)
			}
		}
		if depth, err := strconv.Atoi(text(find(f.Variables, "depth"))); err == nil && f.Function != "main.visit" {
			offsets[depth-(i-innermost)] = true
		}
	}
	if len(slices.Compact(numbers)) > 1 || len(offsets) > 1 {
		t.Errorf("goroutine %d has the tickets %v, and its innermost depth is each of %v", e.Goroutine, numbers, offsets)
	}
}

func TestAStormShowsNoWrongFrameOrValue(t *testing.T) {
	s := start(t, "storm")
	var n stormTally
	for look := 0; (look < *looks || n.stacks == 0) && !t.Failed(); look++ {
		answer := s.goroutines("", look%2)
		n.moved += answer.Moved
		for _, g := range answer.Items {
			n.checkStack(t, &g)
			for _, e := range g.Examples {
				n.checkExample(t, &e)
			}
		}
		values, err := s.eval("current.Load()")
		must(t, err)
		n.checkTicket(t, values[0].Children)
	}
	t.Logf("%d stacks and %d values were right; %d goroutines were left out as moving", n.stacks, n.values, n.moved)
}
