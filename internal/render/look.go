package render

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
)

// namedProcesses is how many processes a line names.
const namedProcesses = 4

func process(p probes.ProcessID) string { return fmt.Sprintf("%s/%d", p.Host, p.PID) }

// some joins the first few of a list, and counts the rest.
func some(list []string, most int) string {
	if len(list) > most {
		list = append(slices.Clip(list[:most]), fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(list, ", ")
}

// Caveats returns what a look left out and warns of, a line for each reason. The lines are not yet escaped.
func Caveats(l *probes.Look) (lines []string) {
	for _, w := range l.Warnings {
		lines = append(lines, w.Reason)
	}
	var reasons []string
	missing := map[string][]string{}
	for _, m := range l.Missing {
		if missing[m.Reason] == nil {
			reasons = append(reasons, m.Reason)
		}
		missing[m.Reason] = append(missing[m.Reason], process(m.ProcessID))
	}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("no answer from %s: %s", some(missing[reason], namedProcesses), reason))
	}
	return lines
}

// values writes variables, each after a margin, and then the reasons for what they lack.
func (s Style) values(b *strings.Builder, margin string, values ...probes.Value) {
	s.Width -= len(margin)
	for line := range strings.Lines(s.Variables(values)) {
		b.WriteString(margin + line)
	}
}

// Abridge makes every value of a look's answer brief, as Brief does a snapshot's.
func Abridge(answer any) { abridge(reflect.ValueOf(answer).Elem()) }

// Evaluation returns each expression's answers, the most common first. With several processes it says whose each is.
func (s Style) Evaluation(e *probes.Evaluation) string {
	var b strings.Builder
	for i, answers := range e.Answers {
		for _, group := range answers.Groups {
			if len(e.Items) == 1 {
				s.values(&b, "", e.Items[0].Values[i])
				continue
			}
			heading, hue := fmt.Sprintf("all %d processes", len(e.Items)), Dim
			if len(group) < len(e.Items) {
				var names []string
				for _, item := range group {
					names = append(names, cmp.Or(e.Items[item].Pod, process(e.Items[item].ProcessID)))
				}
				heading, hue = fmt.Sprintf("%d of %d processes: %s", len(group), len(e.Items), some(names, namedProcesses)), Yellow
			}
			b.WriteString(s.Paint(hue, heading) + "\n")
			s.values(&b, "  ", e.Items[group[0]].Values[i])
		}
	}
	return b.String()
}
