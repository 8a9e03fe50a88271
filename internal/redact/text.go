package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Mark stands in text for what was taken out.
const Mark = "[redacted]"

// A shape is a kind of secret. It is tried only on text that holds one of its
// hints, since most text holds none. A secret runs to the end of the text if a limit cut it.
type shape struct {
	hints []string
	find  *regexp.Regexp // its group is the secret, or with a value its name
	value *regexp.Regexp // what follows, which is secret if the name is
}

func pair(hint, name, value string) shape {
	return shape{[]string{hint}, regexp.MustCompile(name), regexp.MustCompile(`^(?:` + value + `)`)}
}

var shapes = []shape{
	{[]string{"-----BEGIN"}, regexp.MustCompile(`(?s)(-----BEGIN [A-Z0-9 ]+-----.*?(?:-----END [A-Z0-9 ]+-----|$))`), nil},
	{[]string{"eyJ"}, regexp.MustCompile(`\b(eyJ[\w-]{6,}(?:\.[\w-]*(?:\.[\w-]*)?|$))`), nil},
	{[]string{"earer", "EARER"}, regexp.MustCompile(`(?i)\bbearer[ \t]+([\w.~+/=-]{8,}|[\w.~+/=-]+$)`), nil},
	{[]string{"Basic "}, regexp.MustCompile(`\bBasic ([A-Za-z0-9+/]{2,}[A-Z0-9+/][A-Za-z0-9+/]{5,}={0,2})`), nil},
	{[]string{"://"}, regexp.MustCompile(`://([^\s/@:]*:[^\s/]*)@`), nil},
	{[]string{"@tcp", "@unix(", "@/"}, regexp.MustCompile(`([\w.-]+:\S+)@(?:tcp[46]?\(|unix\(|/)`), nil}, // MySQL's
	{[]string{"AKIA", "ASIA", "gh", "github_pat_", "xox", "k_live_"}, regexp.MustCompile(`\b(A[KS]IA[A-Z0-9]{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[abprs]-[\w-]{10,}|[sr]k_live_\w{10,})`), nil},
	{[]string{"sk-", "AIza", "glpat-"}, regexp.MustCompile(`\b(sk-[\w-]{32,}|AIza[\w-]{30,}|glpat-[\w-]{20,})`), nil},
	// A member of JSON, and of JSON that is quoted in turn.
	pair(`"`, `"([\w .-]{1,64})"\s*:\s*"`, `(?:[^"\\]|\\.?)+`),
	pair(`"`, `"([\w .-]{1,64})"\s*:\s*`, `-?\d[\d.]*|\[[^\]]*\]?|\{[^}]*\}?`),
	pair(`\"`, `\\"([\w .-]{1,64})\\"\s*:\s*\\"`, `(?:[^"\\]|\\\\\\"|\\[^"]|\\$)+`),
	// A header or a line of YAML; what fmt prints of a struct or a map; a quoted
	// value. "bad token: EOF" is none of them, and is how errors read.
	pair(":", `(?m)^[ \t]*([\w-]{1,64}):[ \t]+`, `[^\r\n]+`),
	pair(":", `([\w-]{1,64}):`, `\[[^\]]*\]?|[^\s"'\]}]+`),
	pair(":", `([\w-]{1,64})'?:[ \t]*`, quoted),
	// A pair in a query, a form, an environment or a configuration; a flag; an XML element.
	pair("=", `([\w.-]{1,64})(?:\]?=|%5[Dd]=|[ \t]+=[ \t]+)`, quoted+`|[^\s&;,?]+`),
	pair("--", `--([\w-]{1,64})[ \t]+`, quoted+`|[^\s-]\S*`),
	pair("<", `<([\w:.-]{1,64})(?: [^<>]*)?>`, `[^<]+`),
}

const quoted = `"(?:[^"\\]|\\.?)*"?|'[^']*'?`

// Text returns s with each secret in it replaced by Mark.
func (r *Rules) Text(s string) string {
	if !r.on {
		return s
	}
	names := strings.ContainsAny(s, ":=-<") && r.hasWord(s, true)
	for _, shape := range shapes {
		if (names || shape.value == nil) && slices.ContainsFunc(shape.hints, func(hint string) bool { return strings.Contains(s, hint) }) {
			s = r.replace(s, shape)
		}
	}
	return s
}

// Labels reports whether text is just a secret's name, such as "--password" or
// "authorization", so that the value beside it is the secret.
func (r *Rules) Labels(text string) bool {
	return len(text) <= 64 && !strings.ContainsAny(text, " =:/") && r.Name(text)
}

func (r *Rules) replace(s string, shape shape) string {
	var out strings.Builder
	for {
		m := shape.find.FindStringSubmatchIndex(s)
		if m == nil {
			return out.String() + s
		}
		start, end := m[2], m[3]
		if shape.value != nil {
			// A harmless value may have a secret one inside it, so the search goes on from its start.
			if start, end = m[1], m[1]; r.Name(s[m[2]:m[3]]) {
				end += len(shape.value.FindString(s[start:]))
			}
		}
		if out.WriteString(s[:start]); end > start {
			out.WriteString(Mark)
		}
		s = s[end:]
	}
}
