// Package redact knows what looks like a secret: by its name, by its type, by
// a name that lies beside it as data, or by its shape within text.
//
// A name has a Level. A label is a name that is data, such as a map's key or
// the Name beside a Value. Where the end of a secret in text is in doubt, more is hidden.
package redact

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/goname"
)

// Rules say what is never shown. The zero value redacts nothing.
type Rules struct {
	terms    map[string]Role
	packages []string
	on       bool
}

// New returns the default rules with more words, and with packages (each with
// those below it) that may be neither probed nor shown.
func New(words, packages []string) *Rules {
	r := &Rules{terms: map[string]Role{}, on: true}
	for role, list := range vocabulary {
		for w := range strings.FieldsSeq(list) {
			r.terms[w] = role
		}
	}
	for _, w := range words {
		if text, _ := split(w, nil, nil); len(text) > 0 {
			r.terms[string(text)] = Added
		}
	}
	for _, p := range packages {
		r.packages = append(r.packages, strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(p), "..."), "/"))
	}
	return r
}

// On reports whether the rules redact anything.
func (r *Rules) On() bool { return r.on }

// Package reports whether the package with this import path is forbidden.
func (r *Rules) Package(path string) bool {
	return slices.ContainsFunc(r.packages, func(p string) bool { return goname.Within(goname.Unescape(path), p) })
}
