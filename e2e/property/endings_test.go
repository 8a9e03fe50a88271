package property

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var endingCount = flag.Int("endings", 200, "how many branchy functions to generate")

const branchyParameters = "a, b int, c int8, d uint32, e uint64, s string, p *int, x, y float64"

func (g *generator) number() string {
	return pick(g, "a", "b", "a", "0", "1", "-1", "1 << 40", "a + 1", "a - 1", "a + b", "a - b", "a*8 + b + 3", "a & 0xff", "a ^ b", "a | 64", "-a",
		"int(c)", "int(d)", "int(uint8(a))", "int(int16(b))", "int(int32(a))", "int(d + 1)", "int(d - uint32(a))", "a >> 3", "len(s)", "opaque(a)", "inlined(b)")
}

func (g *generator) test() string {
	order := pick(g, "==", "!=", "<", "<=", ">", ">=")
	switch g.IntN(9) {
	case 0:
		return g.test() + pick(g, " && ", " || ") + g.test()
	case 1:
		return pick(g, "p == nil", "p != nil && *p > 1", "a&1 == 0", "e>>5&1 == 1", "x != x", `s == "ab"`, "a-b < 0", "inlined(a) > 4")
	}
	return fmt.Sprintf(pick(g, "a %s b", "a %s 2", "c %s 0", "d %s 3", "e %s uint64(a)", "x %s y", "len(s) %s 2", "int32(a) %s int32(b)"), order)
}

func (g *generator) result(typ string) string {
	switch typ {
	case "bool":
		return pick(g, "true", "false", g.test())
	case "string":
		return pick(g, "s", `""`, `"literal"`)
	case "*int":
		return pick(g, "p", "nil", "&global")
	case "any":
		return pick(g, "nil", "p", "7", "s")
	case "float64":
		return pick(g, "x", "y", "0", "x + y")
	case "[2]int":
		return fmt.Sprintf("[2]int{%s, %s}", g.number(), g.number())
	}
	return typ + "(a&0 + " + pick(g, g.number(), "b") + ")"
}

// statements returns lines of Go. Each return starts its line.
func (g *generator) statements(results []string, depth int, returns bool) (lines []string) {
	block := func() []string { return g.statements(results, depth-1, !g.oneIn(3)) }
	for range g.IntN(2 + depth) {
		switch kind := g.IntN(10); {
		case kind < 2 || depth == 0:
			lines = append(lines, pick(g, "a = "+g.number(), "b += "+g.number(), "touch()", "x = y", "c++"))
		case kind < 6:
			lines = slices.Concat(lines, []string{"if " + g.test() + " {"}, block(), []string{"}"})
		case kind < 8:
			lines = slices.Concat(lines, []string{"if " + g.test() + " {"}, block(), []string{"} else {"}, block(), []string{"}"})
		case kind < 9:
			lines = slices.Concat(lines, []string{"for i := 0; i < int(d&3); i++ {", "a += i", "if " + g.test() + " {"}, block(), []string{"}", "}"})
		default:
			lines = append(lines, "switch e & 15 {")
			for i := range pick(g, 2, 3, 9) { // nine make a jump table
				lines = slices.Concat(lines, []string{fmt.Sprintf("case %d:", i)}, g.statements(results, 0, !g.oneIn(3)))
			}
			lines = append(lines, "}")
		}
	}
	if returns {
		values := make([]string, len(results))
		for i, typ := range results {
			values[i] = g.result(typ)
		}
		lines = append(lines, "return "+strings.Join(values, ", "))
	}
	return lines
}

// branchy writes a function, and a twin that notes which return the function takes.
func (g *generator) branchy(index int) (text string) {
	results := make([]string, g.IntN(4))
	for i := range results {
		results[i] = pick(g, "int", "int", "int", "int8", "uint16", "int32", "uint32", "bool", "string", "*int", "any", "float64", "[2]int")
	}
	signature := fmt.Sprintf("(%s) (%s) {", branchyParameters, strings.Join(results, ", "))
	lines := g.statements(results, 1+g.IntN(2), true)
	if g.oneIn(10) {
		lines = slices.Insert(lines, 0, "defer touch()")
	}
	g.printf("//go:noinline\nfunc f%d%s", index, signature)
	first := strings.Count(g.source.String(), "\n") + 1
	g.printf("%s\n}\nfunc twin%d%s", strings.Join(lines, "\n"), index, signature)
	for i, line := range lines {
		if text += fmt.Sprintf("%d\t%s\n", first+i, line); strings.HasPrefix(line, "return") {
			g.printf("line = %d", first+i)
		}
		g.printf("%s", line)
	}
	g.printf("}\nfunc init() { twins(f%d, twin%[1]d) }", index)
	return text
}

func offsets(p *direct.Probe) (list []uint64) {
	for _, site := range p.Plan.Program.Sites {
		if site.Role == vm.Return {
			list = append(list, site.Offset)
		}
	}
	return list
}

// On amd64 a return is seen from a cheaper instruction before its RET.
func TestCheapReturnSitesAgreeWithPlainOnes(t *testing.T) {
	const runs = 24
	moved, calls, lineless := 0, 0, 0
	programs(t, *endingCount, 200, func(t *testing.T, g *generator, n int) {
		g.printf("package main\n\nvar global int\n\nfunc init() { hold((*int)(nil)) }")
		texts := make([]string, n)
		for i := range texts {
			texts[i] = g.branchy(i)
		}
		target, c := g.build(t).Start(t), comparer{limits: direct.Unlimited(), tally: tally{}}
		for i, text := range texts {
			spec := probes.Spec{Function: fmt.Sprint("main.f", i)}
			both := map[string]*direct.Probe{}
			for name, plain := range map[string]bool{"cheap": false, "plain": true} {
				target.Options.PlainSites = plain
				both[name] = target.Attach(spec)
			}
			if !slices.Equal(offsets(both["cheap"]), offsets(both["plain"])) {
				moved++
			}
			var err error
			for r := 0; r < runs && err == nil; r++ {
				want := run[call](t, target, i, g.Int32())
				for name, p := range both {
					if n := p.Counters(); len(p.Snapshots) != 1 || n.Hits != uint64(r+1) || n.Captured != n.Hits || n.Open != 0 {
						t.Fatalf("%s, %s: %d snapshots of call %d: %+v\n%s", spec.Function, name, len(p.Snapshots), r+1, n, text)
					}
					s := p.Snapshots[0]
					if calls++; s.ReturnLine == 0 {
						lineless++
					}
					err = function{}.check(c, s, want, probes.AtCall)
					if other := both["plain"].Snapshots; err == nil && len(other) == 1 && s.ReturnLine != other[0].ReturnLine {
						err = fmt.Errorf("the return line is %d, and %d with plain sites", s.ReturnLine, other[0].ReturnLine)
					}
					if err == nil && s.ReturnLine != 0 && s.ReturnLine != want.Line {
						err = fmt.Errorf("the return line is %d, want %d", s.ReturnLine, want.Line)
					}
					if err != nil {
						t.Errorf("%s(%s), %s: %v\n%s", spec.Function, direct.RenderAll(s.Args), name, err, text)
						break
					}
				}
			}
		}
	})
	t.Logf("%d functions, %d with cheaper sites; %d snapshots, %d without a return line", *endingCount, moved, calls, lineless)
	optimised := !strings.Contains(os.Getenv(fixture.VariantEnv), "noopt") // otherwise results go through the frame
	if calls > 0 && runtime.GOARCH == "amd64" && optimised && moved*5 < *endingCount {
		t.Error("so few sites moved that little was compared")
	}
}
