package plan

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/probes"
)

// Lines returns the lines of a file that can be probed, with what each can
// show. The file is as the build spells it.
func Lines(bin *gobin.Binary, file string, o Options) (_ []probes.Line, err error) {
	defer survive(&err)
	c, err := newCompiler(bin, probes.Spec{}, o)
	if err != nil {
		return nil, err
	}
	numbers, err := c.locator.Candidates(file)
	if err != nil {
		return nil, err
	}
	lines := []probes.Line{}
	for _, n := range numbers {
		sites, err := c.locator.Line(file, n, describedCopies)
		if _, none := errors.AsType[*locate.NoSiteError](err); none || errors.Is(err, gobin.ErrUnsafe) {
			continue
		} else if err != nil {
			return nil, err
		}
		variables, err := c.describe([]probes.Variable{}, linePoints(sites)...)
		if err != nil {
			return nil, err
		}
		lines = append(lines, probes.Line{Line: n, Function: gobin.BaseName(sites[0].Function), Variables: variables})
	}
	return lines, nil
}

// describedCopies bounds the work on a line that is inlined all over.
const describedCopies = 8

// describe adds the variables at copies of a place to a list. One that any copy can read is readable.
func (c *compiler) describe(list []probes.Variable, copies ...point) ([]probes.Variable, error) {
	for _, p := range copies[:min(len(copies), describedCopies)] {
		v, err := c.view(c.moveForFloats(p))
		if err != nil {
			return nil, err
		}
		for _, variable := range slices.Concat(v.scope.Variables, v.scope.Results) {
			d := probes.Variable{Name: variable.Name, Type: variable.Type.Name, Unavailable: c.withheld(&v.scope, variable)}
			if variable.Late {
				d.Unavailable = c.eval.Withheld(&v.scope, variable)
			} else if d.Unavailable == nil && variable.Doubtful {
				d.Unavailable = locate.Freed
			} else if d.Unavailable == nil {
				d.Unavailable = whyAbsent(variable.Pieces, variable.Type, 0)
			}
			d.Initial = d.Unavailable != nil && d.Unavailable.Code == probes.Unproven && variable.HasInitial()
			if i := slices.IndexFunc(list, func(v probes.Variable) bool { return v.Name == d.Name }); i < 0 {
				list = append(list, d)
			} else if d.Unavailable == nil {
				list[i] = d
			}
		}
	}
	return list, nil
}

// whyAbsent says why nothing can be shown of the part of a variable that is at an offset.
func whyAbsent(pieces []eval.Piece, t *gobin.Type, offset int64) *probes.Note {
	needed := t.Size
	switch t.Kind {
	case reflect.Slice:
		needed = 16 // not its capacity
	case reflect.Interface:
		needed = 8 // its type, which also says whether it is nil
	default:
	}
	gap := slices.IndexFunc(pieces, func(p eval.Piece) bool {
		return p.Where == eval.Nowhere && p.Offset < offset+needed && offset < p.Offset+p.Size
	})
	if gap < 0 || t.Kind == reflect.Struct && len(pieces) > 1 && slices.ContainsFunc(t.Fields(), func(f gobin.Field) bool {
		return f.Type.Size > 0 && whyAbsent(pieces, f.Type, offset+f.Offset) == nil
	}) {
		return nil
	}
	return pieces[gap].Missing
}

// Variables returns what an expression can name at a probe's place: the
// variables in scope, or if of is an expression, its fields.
func Variables(bin *gobin.Binary, cat *catalog.Catalog, spec probes.Spec, of string, o Options) (_ []probes.Variable, err error) {
	defer survive(&err)
	spec.When, spec.Watch, spec.Log, spec.Metric = "", nil, "", nil
	c, err := newCompiler(bin, spec, o)
	if err != nil {
		return nil, err
	}
	place, refusal := cat.Resolve(spec)
	if refusal != nil {
		return nil, refusal
	}
	var copies []point
	if spec.Line != 0 {
		copies, err = c.lineCopies(place.File, place.Line, describedCopies)
	} else if len(place.Functions) > 0 {
		err = c.attempt(func() (err error) {
			copies, err = c.entries(place.Functions[0])
			return err
		})
	}
	if err != nil || len(copies) == 0 {
		return nil, err
	}
	if strings.TrimSpace(of) == "" {
		return c.describe([]probes.Variable{}, copies...)
	}
	return c.fields(copies[0], of)
}

func (c *compiler) fields(p point, of string) ([]probes.Variable, error) {
	v, err := c.view(p)
	if err != nil {
		return nil, err
	}
	return c.fieldsIn(v, of)
}
