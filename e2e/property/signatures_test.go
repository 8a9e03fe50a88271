package property

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

var signatureCount = flag.Int("signatures", 300, "how many functions to generate")

// A function is a generated one. A generic one has several instances.
type function struct {
	symbol, text string
	instances    []string
	names        []string // of the parameters, with "" for those that have none
}

type parameter struct{ name, typ string }

func spell(list []parameter) string {
	var parts []string
	for _, p := range list {
		parts = append(parts, p.name+" "+p.typ)
	}
	return strings.Join(parts, ", ")
}

func (m *typeMaker) parameterList(prefix string, named bool) []parameter {
	list := make([]parameter, pick(m.generator, 0, 1, 1, 2, 2, 3, 4, 5, 7, 12, 20))
	floats := m.oneIn(12) // enough to run out of their registers too
	for i := range list {
		if list[i].typ = m.any(m.IntN(4)); floats && !m.oneIn(4) {
			list[i].typ = pick(m.generator, "float32", "float64", "complex128")
		}
		if named {
			if list[i].name = fmt.Sprint(prefix, i); m.oneIn(10) {
				list[i].name = "_"
			}
		}
	}
	return list
}

func (m *typeMaker) function(index int) function {
	g, name := m.generator, fmt.Sprint("fn", index)
	var typeList string
	arguments := []string{""}
	if m.parameters = nil; m.oneIn(4) {
		arguments = nil
		for range 1 + m.IntN(2) {
			arguments = append(arguments, fmt.Sprintf("[%s, %s]", m.any(2), m.any(1)))
		}
		m.parameters, typeList = []string{"A", "B"}, "[A, B any]"
	}
	f := function{symbol: "main." + name}
	head, instance := name+typeList, name+"%s"
	var receiver []parameter
	if m.oneIn(3) {
		base, star := fmt.Sprint("R", index), pick(g, "", "*")
		m.printf("type %s%s %s", base, typeList, m.receiverBase())
		receiver = []parameter{{pick(g, "self", "self", "self", "_", ""), star + base + strings.Replace(typeList, " any", "", 1)}}
		head, instance = "("+spell(receiver)+") "+name, "("+star+base+"%s)."+name
		f.symbol = base + "." + name
	}
	for _, a := range arguments {
		f.instances = append(f.instances, fmt.Sprintf(instance, a))
	}
	params, results := m.parameterList("a", !m.oneIn(10)), m.parameterList("out", m.oneIn(2))
	all := slices.Concat(receiver, params)
	if len(params) > 0 && m.oneIn(15) {
		last := params[len(params)-1].typ
		params[len(params)-1].typ, all[len(all)-1].typ = "..."+last, "[]"+last
	}
	for _, p := range all {
		f.names = append(f.names, strings.TrimPrefix(p.name, "_"))
	}
	f.text = fmt.Sprintf("func %s(%s) (%s) {\n%s}", head, spell(params), spell(results), m.body(all, results))
	m.printf("//go:noinline\n%s\nfunc init() { calls(%s) }", f.text, strings.Join(f.instances, ", "))
	return f
}

// body uses, changes and moves the arguments, none of which may change what a
// probe says that they were at entry.
func (m *typeMaker) body(params, results []parameter) string {
	var b strings.Builder
	some := func(list []parameter, format string) {
		for i, p := range list {
			if len(p.name) > 1 && !m.oneIn(3) {
				fmt.Fprintf(&b, "\t"+format+"\n", p.name, p.typ, i)
			}
		}
	}
	for range m.IntN(5) {
		switch m.IntN(10) {
		case 0, 1, 2:
			b.WriteString("\ttouch()\n")
		case 3, 4, 5:
			some(params, "*(*%[2]s)(seen[%[3]d]) = %[1]s")
		case 6:
			some(params, "%[1]s = *(*%[2]s)(other[%[3]d])")
		case 7:
			b.WriteString("\tgrow(40)\n")
		case 8:
			some(params[:min(len(params), 2)], "escaped = &%[1]s")
		case 9:
			b.WriteString("\tdefer func() {\n")
			some(results, "\t%[1]s = *(*%[2]s)(out[%[3]d])")
			b.WriteString("\t\t_ = recover()\n\t}()\n" + pick(m.generator, "", "\tif opaque(0) == 1 {\n\t\tpanic(1)\n\t}\n"))
		}
	}
	var returned []string
	for i, r := range results {
		from := fmt.Sprintf("*(*%s)(out[%d])", r.typ, i)
		if j := slices.IndexFunc(params, func(p parameter) bool { return p.typ == r.typ && len(p.name) > 1 }); j >= 0 && m.oneIn(2) {
			from = params[j].name
		}
		returned = append(returned, from)
	}
	return b.String() + "\treturn " + strings.Join(returned, ", ") + "\n"
}

func (g *generator) limits() probes.Limits {
	l := direct.Unlimited()
	if l.Depth = 8; g.oneIn(4) {
		l.Depth, l.Items, l.String = g.IntN(4), pick(g, 1, 2, 9, 100), pick(g, 1, 8, 9, 256)
	}
	return l
}

// named drops the blank parameters, which debug info leaves out up to Go 1.21.
// Where that leaves the others' places in doubt, all are shown as untyped words.
func (f function) named(got []probes.Value, want []*value) (rest function, gotNamed []probes.Value, wantNamed []*value) {
	if !slices.ContainsFunc(got, func(v probes.Value) bool { return v.Name != "" && slices.Contains(f.names, v.Name) }) {
		return function{}, nil, nil
	}
	for i, name := range f.names {
		if name != "" {
			rest.names, wantNamed = append(rest.names, name), append(wantNamed, want[i])
		}
	}
	return rest, slices.DeleteFunc(got, func(v probes.Value) bool { return !slices.Contains(rest.names, v.Name) }), wantNamed
}

func (f function) check(c comparer, s *probes.Snapshot, want call, at probes.At) error {
	if c.old && slices.Contains(f.names, "") {
		if f, s.Args, want.Args = f.named(s.Args, want.Args); len(s.Args) == 0 && len(s.Results) == 1 && s.Results[0].Type == "" {
			c.tally[probes.NoDebugInfo]++
			return nil
		}
	}
	for i, arg := range s.Args[:min(len(s.Args), len(f.names))] {
		if f.names[i] != "" && arg.Name != f.names[i] {
			return fmt.Errorf("argument %d is named %s: %s", i, arg.Name, direct.RenderAll(s.Args))
		}
	}
	if at == probes.AtEntry {
		want.Results = nil
	} else if s.Outcome != probes.Returned {
		return fmt.Errorf("the outcome is %q", s.Outcome)
	}
	return cmp.Or(c.list("args", s.Args, want.Args), c.list("results", s.Results, want.Results))
}

func TestArgumentsAndResultsOfRandomSignatures(t *testing.T) {
	values := tally{}
	programs(t, *signatureCount, 300, func(t *testing.T, g *generator, n int) {
		g.printf("package main\n\nimport \"unsafe\"\n\nvar _ unsafe.Pointer")
		m := &typeMaker{generator: g}
		m.declare(30)
		functions := make([]function, n)
		for i := range functions {
			functions[i] = m.function(i)
		}
		target, index := g.build(t).Start(t), 0
		for _, f := range functions {
			spec := probes.Spec{Function: f.symbol, At: pick(g, probes.AtCall, probes.AtCall, probes.AtCall, probes.AtEntry), Limits: g.limits()}
			p, c := target.Attach(spec), comparer{limits: spec.Limits, tally: values, old: fixture.GoMinor() <= 21}
			for _, instance := range f.instances {
				for range 3 {
					want := run[call](t, target, index, g.Int32())
					err := fmt.Errorf("%d snapshots of one call: %+v", len(p.Snapshots), p.Counters())
					if len(p.Snapshots) == 1 {
						err = f.check(c, p.Snapshots[0], want, spec.At)
					}
					if err != nil {
						t.Errorf("%s: %v\n%s", instance, err, f.text)
						break
					}
				}
				index++
			}
		}
	})
	t.Logf("%d signatures; values: %v", *signatureCount, values)
	if (values[probes.SizeLimit]+values[shapeOnly])*100 > values["right"] || values[probes.OptimizedOut]*20 > values["right"] {
		t.Error("too many values were excused for the test to mean much")
	}
}
