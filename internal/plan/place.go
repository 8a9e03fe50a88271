package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// A point is one copy of a probe's place.
type point struct {
	gobin.LineSite
	kind pointKind
}

type pointKind uint8

const (
	atLine pointKind = iota
	atInlinedEntry
	atEntry
	atCall
)

// pkg returns the import path of the function that the point is in.
func (p point) pkg() string {
	name := gobin.BaseName(p.Function)
	slash := strings.LastIndexByte(name, '/') + 1
	last, _, _ := strings.Cut(name[slash:], ".")
	return name[:slash] + strings.ReplaceAll(last, "%2e", ".")
}

// methods writes a method probe, or a pattern's.
func (c *compiler) methods(functions []catalog.Function) error {
	var first error
	for _, f := range functions {
		err := c.attempt(func() error {
			copies, err := c.entries(f)
			if err != nil {
				return err
			}
			return c.all(copies)
		})
		r, refused := errors.AsType[*probes.Refusal](err)
		if err != nil && (!refused || c.spec.FunctionPattern == "" || r.Code == probes.Invalid) {
			return err
		}
		if refused {
			first = cmp.Or(first, err)
			c.Skipped = append(c.Skipped, probes.Skipped{Function: f.Name, Code: r.Code, Reason: r.Detail})
		}
	}
	if len(c.Program.Sites) == 0 {
		return cmp.Or(first, error(refuse(probes.NotFound, "nothing that the pattern matches can be probed")))
	}
	return nil
}

// entries returns the copies of a function that the probe covers.
func (c *compiler) entries(f catalog.Function) ([]point, error) {
	kind := atCall
	if c.spec.At == probes.AtEntry {
		kind = atEntry
	}
	var copies []point
	for _, symbol := range f.Symbols() {
		for _, fn := range c.Binary.FuncsNamed(symbol) {
			if why := fn.Unsafe(); why != "" {
				return nil, &gobin.UnsafeError{Function: f.Name, Reason: why}
			}
			pc, err := c.Binary.EntrySite(fn)
			if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok && c.spec.FunctionPattern == "" {
				return nil, c.refuseUnsafe(unsafe, fn)
			}
			if err != nil {
				return nil, err
			}
			copies = append(copies, point{gobin.LineSite{PC: pc, Func: fn, Function: fn.Name}, kind})
		}
		if c.spec.Allows(probes.Inlined) {
			sites, err := c.Binary.InlineSites(symbol)
			if err != nil {
				return nil, err
			}
			for _, s := range sites {
				copies = append(copies, point{s, atInlinedEntry})
			}
		}
	}
	if len(copies) == 0 {
		return nil, refuse(probes.Inlined, "%s has no code of its own that can be probed", f.Name)
	}
	return copies, nil
}

// lineCopies returns the copies of a line, or why it has none.
func (c *compiler) lineCopies(file string, line int) ([]point, error) {
	sites, err := c.Binary.LineSites(file, line)
	if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok {
		return nil, c.refuseUnsafe(unsafe, c.Binary.FuncsNamed(unsafe.Function)...)
	}
	if err != nil {
		return nil, err
	}
	if len(sites) == 0 {
		return nil, c.noCode(file, line)
	}
	copies := make([]point, len(sites))
	for i, s := range sites {
		copies[i] = point{s, atLine}
	}
	return copies, nil
}

func (c *compiler) line(file string, line int, anchor string) error {
	copies, err := c.lineCopies(file, line)
	if r, ok := errors.AsType[*probes.Refusal](err); ok && anchor != "" && r.Code == probes.NoCodeOnLine {
		return changed(anchor, "", file, line)
	}
	if err != nil {
		return err
	}
	c.Anchor = c.anchor(copies[0], file, line)
	if anchor != "" {
		if err := changed(anchor, c.Anchor, file, line); err != nil {
			return err
		}
	}
	return c.all(copies)
}

func (c *compiler) noCode(file string, line int) error {
	lines, err := c.Binary.Lines(file)
	if err != nil {
		return err
	}
	name := path.Base(file)
	r := refuse(probes.NoCodeOnLine, "%s:%d has no code in this build", name, line)
	away := func(l int) int { return max(2*(l-line), 2*(line-l)+1) } // the line below wins a tie
	lines = slices.SortedFunc(slices.Values(lines), func(a, b int) int { return cmp.Compare(away(a), away(b)) })
	for _, l := range lines[:min(3, len(lines))] {
		r.Suggestions = append(r.Suggestions, fmt.Sprintf("%s:%d", file, l))
	}
	if len(lines) > 0 {
		r.Detail += fmt.Sprintf("; the nearest line that has is %s:%d", name, lines[0])
	}
	return r
}
