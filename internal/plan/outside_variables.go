package plan

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/probes"
)

// PackageVariables is Variables for expressions that are read from outside. With no
// operand it lists the variables of the program's own packages, as an expression names them.
func PackageVariables(bin *gobin.Binary, of string, o Options) (_ []probes.Variable, err error) {
	defer survive(&err)
	if !bin.HasDWARF() {
		return nil, refuse(probes.NoDebugInfo, "%s", noDebugInfo.Reason)
	}
	c, err := newCompiler(bin, probes.Spec{}, o)
	if err != nil {
		return nil, err
	}
	of = strings.TrimSpace(of)
	packages := bin.Packages(of)
	if _, _, isVariable := bin.Global("main", of); of != "" && (isVariable || len(packages) == 0) {
		return c.fieldsIn(packageView(bin), of)
	}
	list := []probes.Variable{}
	for _, g := range bin.Globals() {
		if wanted := slices.Contains(packages, g.Package) || of == "" && bin.Owns(g.Package); !wanted {
			continue
		}
		if _, t, ok := bin.Global(g.Package, g.Name); ok {
			v := probes.Variable{Name: g.Name, Type: t.Name, Unavailable: c.Redact.Named(g.Name, t)}
			if of == "" {
				v.Name = bin.Qualified(g)
			}
			if c.Redact.Package(g.Package) {
				v.Unavailable = Forbidden(g.Package)
			}
			list = append(list, v)
		}
	}
	slices.SortFunc(list, func(a, b probes.Variable) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// fieldsIn lists what can be selected from an expression.
func (c *compiler) fieldsIn(v *view, of string) ([]probes.Variable, error) {
	e, err := expr.Parse("expression", of)
	if err != nil {
		return nil, expr.Refusal(err)
	}
	list := []probes.Variable{}
	c.a.Registers(regTemps, walk.FirstRegister-1)
	err = c.eval.Evaluate(&v.scope, e, c.exit.done, func(value eval.Value) {
		for _, path := range goruntime.Selectable(value.Type) {
			f := path[len(path)-1]
			list = append(list, probes.Variable{Name: f.Name, Type: f.Type.Name, Unavailable: c.Redact.Named(f.Name, f.Type)})
		}
	})
	return list, err
}

// Forbidden says why nothing of a package is read.
func Forbidden(pkg string) *probes.Note {
	return &probes.Note{Code: probes.Redacted, Reason: "this host's agent forbids package " + pkg}
}
