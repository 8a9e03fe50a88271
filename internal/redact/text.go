package redact

import (
	"regexp"
	"strings"
)

// Mark stands in text for what was taken out.
const Mark = "[redacted]"

// A shape is a kind of secret. Its expression's last group is the secret, and
// runs to the end of the text if a limit cut it. It is tried only on text that
// holds one of its hints, since most text holds none.
type shape struct {
	hints []string
	find  *regexp.Regexp
	named bool // the first group is a name, and the last is secret only if the name is
}

var shapes = []shape{
	{[]string{"-----BEGIN"}, regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]+-----.*?(?:-----END [A-Z0-9 ]+-----|$))`), false},
	{[]string{"eyJ"}, regexp.MustCompile(`\b(eyJ[\w-]{6,}(?:\.[\w-]*(?:\.[\w-]*)?|$))`), false},
	{[]string{"earer", "EARER"}, regexp.MustCompile(`(?i)\bbearer[ \t]+([\w.~+/=-]{8,}|[\w.~+/=-]+$)`), false},
	{[]string{"://"}, regexp.MustCompile(`://([^\s/@:]*:[^\s/]*)@`), false},
	{[]string{"AKIA", "ASIA", "gh", "github_pat_", "xox", "k_live_"}, regexp.MustCompile(`\b(A[KS]IA[A-Z0-9]{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[abprs]-[\w-]{10,}|[sr]k_live_\w{10,})`), false},
	// A JSON member, an HTTP header, and a pair in a query or an environment.
	{[]string{`"`}, regexp.MustCompile(`"([\w -]{1,64})"\s*:\s*"((?:[^"\\]|\\.?)+)`), true},
	{[]string{`"`}, regexp.MustCompile(`"([\w -]{1,64})"\s*:\s*(-?\d[\d.]*|\[[^\]]*\]?|\{[^}]*\}?)`), true},
	{[]string{":"}, regexp.MustCompile(`(?m)^[ \t]*([\w-]{1,64}):[ \t]+([^\r\n]+)`), true},
	{[]string{"="}, regexp.MustCompile(`([\w.-]{1,64})=("[^"]*"?|'[^']*'?|[^\s&;,?]+)`), true},
}

// Text returns s with each secret in it replaced by Mark.
func (r *Rules) Text(s string) string {
	if !r.on {
		return s
	}
	for _, shape := range shapes {
		for _, hint := range shape.hints {
			if strings.Contains(s, hint) {
				s = r.replace(s, shape)
				break
			}
		}
	}
	return s
}

func (r *Rules) replace(s string, shape shape) string {
	var out strings.Builder
	for {
		m := shape.find.FindStringSubmatchIndex(s)
		if m == nil {
			return out.String() + s
		}
		start, end := m[len(m)-2], m[len(m)-1]
		out.WriteString(s[:start])
		if shape.named && !r.Name(s[m[2]:m[3]]) {
			end = start // a harmless value may have a secret one inside it
		} else {
			out.WriteString(Mark)
		}
		s = s[end:]
	}
}
