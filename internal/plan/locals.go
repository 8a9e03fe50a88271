package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/probes"
)

// hintLines is how far from a line to look for one where a variable can be read.
const hintLines = 40

var inDoubt = probes.Note{Code: probes.OptimizedOut, Reason: "the optimiser has moved or merged its assignments, so what debug info names here may be an earlier or a later value"}

// variables returns those at a site, each where its present value is. A generic
// function's dictionary is among them wherever it survives.
func (c *compiler) variables(site gobin.LineSite) ([]gobin.Variable, error) {
	if c.plainSites {
		return c.Binary.SiteVariables(site)
	}
	f := c.flow(site.Func)
	if vars, ok := c.memo.variables[site]; ok {
		return vars, nil
	}
	vars, err := c.Binary.SiteVariables(site)
	if err != nil {
		return nil, err
	}
	c.memo.listed[site] = vars
	located, lossy := f.Locate(site, vars), c.resumesWithoutArguments(site.Func) != 0
	for i, v := range located {
		if v.Param && lossy && vars[i].Pieces == nil {
			located[i].Pieces = nil // its register need not have survived the start
		}
	}
	vars = located
	if sig, err := c.Binary.Signature(site.Func); err == nil && !lossy && len(sig.DictPieces) == 1 && site.Function == site.Func.Name {
		if p, ok := f.Arrived(site.PC, sig.DictPieces[0]); ok {
			vars = append(vars, gobin.Variable{Name: ".dict", Type: eval.Uintptr, Hidden: true, Pieces: []gobin.Piece{p}})
		}
	}
	c.memo.variables[site] = vars
	return vars, nil
}

// inScope locates the variables at a line, or at an inlined entry, by DWARF.
func (c *compiler) inScope(v *view, p point) error {
	if p.kind == atLine {
		v.lists[capture.Locals] = nil
	}
	vars, err := c.variables(p.LineSite)
	if errors.Is(err, gobin.ErrNoDebugInfo) {
		for group := range v.lists {
			v.unknown[group] = noDebugInfo
		}
		return nil
	}
	if err != nil {
		return err
	}
	var captured []eval.Variable
	for _, hidden := range vars {
		switch {
		case hidden.Name == ".dict":
			v.dict = &eval.Variable{Type: eval.Uintptr, Pieces: c.located(p, hidden, &optimizedOut)}
		case hidden.Name == ".closureptr" && hidden.Pieces != nil && p.Function == p.Func.Name:
			captured = c.captured(p.Func, c.located(p, hidden, &optimizedOut))
		}
	}
	for _, variable := range vars {
		group := capture.Locals
		if variable.Param && !variable.Result {
			group = capture.Args
		}
		if _, shown := v.lists[group]; variable.Hidden || !shown {
			continue
		}
		local := eval.Variable{Name: variable.Name, Type: variable.Type, RealType: realType(v.dict, variable.DictIndex)}
		why := &optimizedOut
		if readable(variable.Pieces) < variable.Type.Size && (!variable.Indirect || variable.Pieces == nil) {
			why = c.hint(p, variable)
		}
		if local.Pieces = c.located(p, variable, why); variable.Indirect {
			local.Hops = []int64{0}
		}
		// A closure loads what it captured only while it needs it, and its object always has it.
		if i := slices.IndexFunc(captured, func(c eval.Variable) bool { return c.Name == local.Name }); i >= 0 && variable.Pieces == nil && captured[i].Type == local.Type && variable.DeclLine < p.Func.Line {
			local = captured[i]
		}
		local.Fetched = c.fetchesSecret(p, variable)
		v.lists[group] = append(v.lists[group], local)
	}
	return nil
}

func (c *compiler) located(p point, v gobin.Variable, why *probes.Note) []eval.Piece {
	if v.Pieces == nil && v.Type.Size > 0 {
		return eval.Absent(v.Type.Size, *why)
	}
	return c.pieces(p.Func, p.PC, c.storedFloats(p.Func, p.PC, v.Pieces, -c.cfa(p.Func, p.PC)), why)
}

// hint says why a variable is missing, and names the nearest line of the same
// function at which more of it can be read.
func (c *compiler) hint(p point, v gobin.Variable) *probes.Note {
	here, why := c.frames(p)[0], &optimizedOut
	if slices.ContainsFunc(c.memo.listed[p.LineSite], func(l gobin.Variable) bool { return l.Name == v.Name && readable(l.Pieces) > readable(v.Pieces) }) {
		why = &inDoubt
	}
	for away := 1; away <= hintLines; away++ {
		for _, line := range []int{here.Line - away, here.Line + away} {
			if line < v.DeclLine {
				continue
			}
			if slices.ContainsFunc(c.variablesOn(p, here.File, line), func(there gobin.Variable) bool {
				return there.Name == v.Name && there.DeclLine == v.DeclLine && readable(there.Pieces) > readable(v.Pieces)
			}) {
				return &probes.Note{Code: probes.OptimizedOut, Reason: fmt.Sprintf("%s; it can be read at line %d", why.Reason, line)}
			}
		}
	}
	return why
}

// readable counts the bytes that a site can read.
func readable(pieces []gobin.Piece) (n int64) {
	for _, p := range pieces {
		if p.Kind == gobin.InRegister || p.Kind == gobin.InFrame {
			n += p.Size
		}
	}
	return n
}

// variablesOn returns the variables at another line of a point's function.
func (c *compiler) variablesOn(p point, file string, line int) []gobin.Variable {
	c.flow(p.Func)
	key := gobin.Frame{File: file, Line: line}
	sites, ok := c.memo.sites[key]
	if !ok {
		sites, _ = c.Binary.LineSites(file, line) // a hint can do without
		c.memo.sites[key] = sites
	}
	i := slices.IndexFunc(sites, func(s gobin.LineSite) bool { return s.Func == p.Func && s.Function == p.Function })
	if i < 0 {
		return nil
	}
	vars, _ := c.variables(sites[i])
	return vars
}

// frames returns the calls that are open at a point, from its own function out.
func (c *compiler) frames(p point) []gobin.Frame {
	frames := c.Binary.Frames(p.PC)
	if p.kind >= atEntry || p.Skip >= len(frames) {
		return []gobin.Frame{{Function: p.Func.Name, File: p.Func.File, Line: p.Func.Line}}
	}
	return frames[p.Skip:]
}
