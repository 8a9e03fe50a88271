package random

import (
	"fmt"
	"strings"
)

// number returns an int that is not a constant, so that no operation on it is refused by the compiler.
func (g *generator) number() string {
	if g.oneIn(4) {
		sources := [][2]string{
			{"pair", "%s.a"}, {"wide", "%s.c"}, {"*pair", "%s.b"}, {"[]int", "%s[0]"},
			{"string", "len(%s)"}, {"uint8", "int(%s)"}, {"int32", "int(%s)"},
		}
		for _, from := range sources {
			if g.oneIn(2) && len(g.visible(from[0])) > 0 {
				return fmt.Sprintf(from[1], g.read(from[0]))
			}
		}
	}
	if name := g.read("int"); name != "" {
		return name
	}
	return fmt.Sprintf("number(%d)", g.IntN(20)-4)
}

// operand returns a value of a type that is not a constant.
func (g *generator) operand(typ string) string {
	if typ == "int" {
		return g.number()
	}
	if len(g.visible(typ)) > 0 && !g.oneIn(5) {
		return g.read(typ)
	}
	return g.made(typ)
}

// made returns a new value of a type.
func (g *generator) made(typ string) string {
	n := g.number()
	switch typ {
	case "int":
		return "number(" + n + ")"
	case "float64":
		return pick(g, "ratio(", "float64(") + n + ")"
	case "string":
		return "word(" + n + ")"
	case "bool":
		return fmt.Sprintf("(%s > %d)", n, g.IntN(30))
	case "pair":
		return fmt.Sprintf("(pair{%s, %d})", n, g.IntN(9))
	case "wide":
		return fmt.Sprintf(`(wide{a: %s, c: %d, s: "w"})`, n, g.IntN(9))
	case "*pair":
		return fmt.Sprintf(pick(g, "box(%s)", "(&pair{b: %s})"), n)
	case "[]int":
		return fmt.Sprintf(pick(g, "list(%s)", "([]int{%s, 4})"), n)
	case "[3]int":
		return fmt.Sprintf("([3]int{%s, 1, %s})", n, g.number())
	case "error":
		return "check(" + n + ")"
	}
	return typ + "(" + n + ")"
}

func (g *generator) constant(typ string) string {
	switch typ {
	case "int":
		return fmt.Sprint(g.IntN(12) - 1)
	case "float64":
		return pick(g, "0.0", "1.5", "0.1", "-2.25")
	case "string":
		return pick(g, `""`, `"x"`, `"text"`)
	case "bool":
		return pick(g, "true", "false")
	case "uint8", "int32":
		return fmt.Sprintf("%s(%d)", typ, g.IntN(200))
	case "error":
		return pick(g, "error(nil)", "errLarge")
	case "pair", "wide":
		return "(" + typ + "{})"
	}
	return g.made(typ)
}

func (g *generator) expression(typ string) string {
	switch g.IntN(7) {
	case 0:
		return g.constant(typ)
	case 1:
		return g.made(typ)
	case 2:
		return g.operand(typ)
	}
	x := g.operand(typ)
	if typ == "int" && g.oneIn(4) {
		return g.involved(x)
	}
	switch typ {
	case "int", "uint8", "int32":
		if g.oneIn(2) {
			return fmt.Sprintf("%s %s %d", x, pick(g, "+", "+", "-", "*", "/", "%", "<<", ">>", "&"), 1+g.IntN(6))
		}
		return fmt.Sprintf("%s %s %s", x, pick(g, "+", "+", "-", "*", "^", "|"), g.operand(typ))
	case "float64":
		if g.oneIn(2) {
			return fmt.Sprintf(pick(g, "%s*2 + 1", "float64(%s * 1.1)", "%s / 3", "-%s", "%s - 0.3", "math.Floor(%s)", "math.Abs(%s)"), x)
		}
		return fmt.Sprintf(pick(g, "%s + %s", "%s - %s", "float64(%s * %s)"), x, g.operand(typ))
	case "string":
		return fmt.Sprintf(pick(g, `%s + "s"`, "%s[len(%[1]s)/2:]", "%s[:len(%[1]s)/2]"), x)
	case "bool":
		if g.oneIn(2) {
			return "!" + x
		}
		return x + " && " + g.made("bool")
	case "[]int":
		return fmt.Sprintf(pick(g, "%s[:1]", "%s[len(%[1]s)/2:]"), x)
	}
	return x
}

// involved returns an int that takes several instructions to compute, or a branch that the source does not have.
func (g *generator) involved(x string) string {
	return fmt.Sprintf(pick(g,
		"%s / (%s | 1)", "%s %% (%s | 1)", "%s << (uint(%s) & 7)", "%s >> uint8(%s)", "min(%s, %s)", "max(%s, %s, 0)", "-%s &^ %s",
		"bits.Len(uint(%s)) / 3 - %s", "(bits.OnesCount(uint(%s)) - %s) / 5", "int(uint(%s) %% 10) * %s", "int(int16(%s * %s)) / 7",
	), x, g.number())
}

func (g *generator) condition() string {
	switch g.IntN(11) {
	case 9:
		return fmt.Sprintf(pick(g, "%s < 0", "uint(%s) < 10", "%s%%3 == 0", "%s > 1<<40"), g.number())
	case 10:
		return g.operand("string") + pick(g, ` == "text"`, ` != ""`, ` < "m"`)
	case 0:
		return g.operand("bool")
	case 1:
		return g.operand("error") + " != nil"
	case 2:
		return g.operand("float64") + " > 2.5"
	case 3:
		return g.condition() + pick(g, " && ", " || ", " &&\n", " ||\n") + g.condition()
	case 4, 5:
		return g.number() + "&1 == 0"
	case 6:
		return g.number() + pick(g, " < ", " == ", " >= ") + g.number()
	}
	return fmt.Sprint(g.number(), pick(g, " < ", " > ", " != "), g.IntN(50))
}

func (g *generator) expressions(types []string) string {
	var list []string
	for _, typ := range types {
		list = append(list, g.expression(typ))
	}
	return strings.Join(list, ", ")
}

func (g *generator) call(fn function) string { return fn.name + "(" + g.expressions(fn.params) + ")" }
