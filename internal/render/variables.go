package render

import (
	"strings"

	"github.com/borescope/borescope/probes"
)

// Line returns a value as one line of Go-like text, of about room bytes at most.
func Line(v *probes.Value, room int) string { return line(v, room) }

// Variables returns values as a snapshot lists them, and why any part is missing.
func (s Style) Variables(values []probes.Value) string {
	p := &painter{Style: s}
	var b strings.Builder
	for _, v := range values {
		if s.Brief {
			v = briefValue(&v, lineBytes)
		}
		p.variable(&b, "", &v)
	}
	for _, reason := range p.reasons {
		b.WriteString(s.Paint(Dim, reason) + "\n")
	}
	return b.String()
}
