package catalog

import (
	"errors"

	"github.com/borescope/borescope/probes"
)

// MaxPatternMatches is the most functions that one pattern may probe.
const MaxPatternMatches = 50_000

// Resolved is a place in full.
type Resolved struct {
	Function string // a method probe's full name; empty for a pattern or a line
	File     string // as the build spells it; empty for a pattern
	Line     int

	// Functions are those that a method probe or a pattern covers. Under
	// allow "inlined", some may have inlined copies only.
	Functions []Function
	Skipped   []probes.Skipped
	Warnings  []probes.Note
}

type words struct{}

// Resolve finds a probe's place in the build, or says why it cannot be probed.
func (c *Catalog) Resolve(spec probes.Spec) (*Resolved, *probes.Refusal) {
	c.once.Do(func() { c.words = &words{} })
	return nil, &probes.Refusal{Code: probes.NotFound, Detail: "the resolver has not landed yet"}
}

// ResolveFile finds the one file of the build that ends like path.
func (c *Catalog) ResolveFile(path string) (string, *probes.Refusal) { return "", nil }

// ParsePlace reads a function or FILE:LINE, as people type or paste them.
func ParsePlace(text string) (probes.Spec, error) { return probes.Spec{}, errors.ErrUnsupported }

// SearchFunctions returns a page of the functions that fit q, best first, and how many fit.
func (c *Catalog) SearchFunctions(q string, offset, limit int) (page []Function, total int) {
	return nil, 0
}

// SearchFiles returns a page of the files that fit q, best first, and how many fit.
func (c *Catalog) SearchFiles(q string, offset, limit int) (page []string, total int) { return nil, 0 }
