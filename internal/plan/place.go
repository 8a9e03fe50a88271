package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/probes"
)

// A point is one copy of a probe's place.
type point struct {
	locate.Site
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
func (p point) pkg() string { return gobin.PackageOf(p.Function) }

// methods writes a method probe, or a pattern's.
func (c *compiler) methods(functions []catalog.Function) error {
	c.matched = len(functions)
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
	for _, fn := range c.Binary.FuncsNamed(f.Name) {
		if why := fn.Unsafe(); why != "" {
			return nil, &gobin.UnsafeError{Function: f.Name, Reason: why}
		}
		entry, err := c.locator.Entry(fn)
		if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok && c.spec.FunctionPattern == "" {
			return nil, c.refuseUnsafe(unsafe, fn)
		}
		if err != nil {
			return nil, err
		}
		copies = append(copies, point{*entry, kind})
	}
	if c.spec.Allows(probes.Inlined) {
		sites, missed, err := c.locator.Inlined(f.Name)
		if err != nil {
			return nil, err
		}
		for _, s := range sites {
			copies = append(copies, point{*s, atInlinedEntry})
		}
		if missed > 0 {
			c.warn(probes.Inlined, "at least %d of the inlined copies of %s have no instruction that runs exactly when "+
				"they do, so their calls are not seen", missed, f.Name)
		}
	}
	if len(copies) == 0 {
		return nil, refuse(probes.Inlined, "%s has no code of its own that can be probed", f.Name)
	}
	return copies, nil
}

// lineCopies returns the copies of a line in up to so many functions, or why it has none.
func (c *compiler) lineCopies(file string, line, limit int) ([]point, error) {
	sites, err := c.locator.Line(file, line, limit)
	if unsafe, ok := errors.AsType[*gobin.UnsafeError](err); ok {
		return nil, c.refuseUnsafe(unsafe, c.Binary.FuncsNamed(unsafe.Function)...)
	}
	if none, ok := errors.AsType[*locate.NoSiteError](err); ok {
		return nil, c.refuseLine(file, line, none)
	}
	return linePoints(sites), err
}

func linePoints(sites []*locate.Site) []point {
	copies := make([]point, len(sites))
	for i, s := range sites {
		if copies[i] = (point{*s, atLine}); s.Entry && s.Node < 0 {
			copies[i].kind = atEntry
		}
	}
	return copies
}

func (c *compiler) line(file string, line int, anchor string) error {
	copies, err := c.lineCopies(file, line, locate.AllCopies)
	if r, ok := errors.AsType[*probes.Refusal](err); ok && anchor != "" && r.Code == probes.NoCodeOnLine {
		if funcs, _ := c.Binary.FuncsOnLines(file, line, line); len(funcs) == 0 { // none with an error
			return changed(anchor, "", file, line)
		}
	}
	if err != nil {
		return err
	}
	c.Function, c.Anchor = gobin.BaseName(copies[0].Function), c.anchor(copies[0], file, line)
	if anchor != "" {
		if err := changed(anchor, c.Anchor, file, line); err != nil {
			return err
		}
	}
	return c.all(copies)
}

// refuseLine refuses a line that no site can stand for, and offers its neighbours.
func (c *compiler) refuseLine(file string, line int, why *locate.NoSiteError) error {
	const offered, maxTried = 3, 60
	lines, err := c.locator.Candidates(file)
	if err != nil {
		return err
	}
	name := path.Base(file)
	r := refuse(probes.NoCodeOnLine, "%s:%d %s", name, line, why.Reason)
	away := func(l int) int { return max(2*(l-line), 2*(line-l)+1) } // the line below wins a tie
	lines = slices.SortedFunc(slices.Values(lines), func(a, b int) int { return cmp.Compare(away(a), away(b)) })
	for _, l := range lines[:min(len(lines), maxTried)] {
		if sites, _ := c.locator.Line(file, l, describedCopies); len(sites) == 0 || l == line {
			continue
		}
		if r.Suggestions = append(r.Suggestions, fmt.Sprintf("%s:%d", file, l)); len(r.Suggestions) == 1 {
			r.Detail += fmt.Sprintf("; the nearest line that can be probed is %s:%d", name, l)
		}
		if len(r.Suggestions) == offered {
			break
		}
	}
	return r
}
