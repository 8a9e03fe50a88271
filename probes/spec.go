// Package probes is borescope's vocabulary: what a user asks for, what became
// of it, and what it captured. It is plain data, and its JSON is the API's.
package probes

import "slices"

// Spec is a probe as a user wrote it. Its place is Function, or File and
// Line, or FunctionPattern. With On it needs none.
type Spec struct {
	Target Target `json:"target"`

	Function        string `json:"function,omitempty"`
	File            string `json:"file,omitempty"`
	Line            int    `json:"line,omitempty"`
	FunctionPattern string `json:"function_pattern,omitempty"`
	At              At     `json:"at,omitempty"`
	On              On     `json:"on,omitempty"`
	Allow           []Code `json:"allow,omitempty"`

	When  string   `json:"when,omitempty"`
	Watch []string `json:"watch,omitempty"`
	Log   string   `json:"log,omitempty"`

	Metric *Metric `json:"metric,omitempty"`
	Within *Within `json:"within,omitempty"`
	Record *Record `json:"record,omitempty"`

	Limits Limits `json:"limits"`
	TTL    string `json:"ttl,omitempty"`
	Paused bool   `json:"paused,omitempty"`
}

// Allows reports whether the user waived the refusal with this code.
func (s *Spec) Allows(c Code) bool { return slices.Contains(s.Allow, c) }

// At says when a method probe fires.
type At string

// A call's snapshot spans entry and return; an entry's has no results.
const (
	AtCall  At = "call"
	AtEntry At = "entry"
)
