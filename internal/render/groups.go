package render

import (
	"fmt"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Groups returns two lines for each group of errors or panics. It names builds only if there are several.
func (s Style) Groups(groups []probes.Group) string {
	builds := map[string]bool{}
	for _, g := range groups {
		for _, b := range g.Builds {
			builds[b.Build] = true
		}
	}
	var out strings.Builder
	for _, g := range groups {
		fmt.Fprintf(&out, "%7d  %s  %s  %s", g.Count, s.Paint(Bold, short(g.Function)), s.Paint(Dim, at(g.File, g.Line)), Text(g.Type))
		if g.Text != "" {
			out.WriteString("  " + s.Paint(Red, fmt.Sprintf("%.200q", g.Text)))
		}
		const layout = "Jan 2 15:04:05"
		when := "first " + g.FirstSeen.Local().Format(layout) + ", last " + g.LastSeen.Local().Format(layout)
		for _, b := range g.Builds {
			if len(builds) > 1 || g.New {
				when += fmt.Sprintf("; %d in build %.12s", b.Count, b.Build)
			}
		}
		mark := ""
		if g.New {
			mark = "new"
		}
		fmt.Fprintf(&out, "\n%s  %s\n", s.Paint(Red, fmt.Sprintf("%7s", mark)), s.Paint(Dim, when))
	}
	return out.String()
}
