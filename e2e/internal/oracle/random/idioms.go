package random

import "slices"

// These are statements that the compiler rewrites into much else: calls of the
// runtime, searches, and loops of its own.

func (g *generator) idiom() {
	kinds := []func(){g.lookUp, g.pass, g.grow, g.element, g.point, g.parallel, g.method}
	if len(g.scopes) < maxNesting {
		kinds = append(kinds, g.typeSwitch, g.conditionSwitch, g.textSwitch, g.selects, g.runeLoop, g.nestedLoop, g.endlessLoop, g.invoked)
	}
	pick(g, kinds...)()
}

// defineAs declares a new variable with a value.
func (g *generator) defineAs(typ, value string) {
	v := g.fresh(typ)
	g.line("%s := %s", v.name, value)
	g.declare(v)
}

// receive assigns a value to an int, or declares one for it.
func (g *generator) receive(value string) {
	if v := g.assignable("int"); v != nil && g.oneIn(2) {
		g.line("%s = %s", v.name, value)
	} else {
		g.defineAs("int", value)
	}
}

func (g *generator) lookUp() {
	both := g.variables("int", "bool")
	g.line("%s, %s := "+pick(g, "table[%s&3]", "anything(%s).(int)"), both[0].name, both[1].name, g.number())
	g.declare(both[0])
	g.declare(both[1])
}

func (g *generator) pass() {
	g.line("pipe <- %s", g.expression("int"))
	g.receive("<-pipe")
}

// grow always allocates, since whether two slices share an array would otherwise hang on the compiler.
func (g *generator) grow() {
	switch v := g.assignable("[]int"); {
	case v == nil:
		g.defineAs("[]int", g.made("[]int"))
	case g.oneIn(3):
		g.line("copy(%s, list(%s))", v.name, g.number())
	default:
		g.line("%s = append(%[1]s[:1:1], %s)", v.name, g.expression("int"))
	}
}

func (g *generator) element() {
	v := g.assignable("[3]int")
	if v == nil {
		g.defineAs("[3]int", g.made("[3]int"))
		return
	}
	index := pick(g, "0", "2")
	if g.oneIn(2) {
		index = "uint(" + g.number() + ")%3"
	}
	if g.oneIn(3) {
		g.receive(v.name + "[" + index + "]")
	} else {
		g.line("%s[%s] %s %s", v.name, index, pick(g, "=", "+="), g.expression("int"))
	}
}

// point changes a variable through a pointer that does not escape.
func (g *generator) point() {
	target := g.assignable("int")
	if target == nil {
		return
	}
	pointer := g.variables("*int")[0]
	pointer.fixed = true
	g.line("%s := &%s", pointer.name, target.name)
	g.declare(pointer)
	pick(g, g.update, g.use)()
	g.line("*%s %s %s", pointer.name, pick(g, "=", "+="), g.expression("int"))
}

func (g *generator) parallel() {
	if a, b := g.assignable("int"), g.assignable(""); a != nil && a != b {
		g.line("%s, %s = %s, %s", a.name, b.name, g.expression("int"), g.expression(b.typ))
	}
}

func (g *generator) method() {
	if v := g.assignable(pick(g, "pair", "*pair")); v != nil {
		g.line("%s.add(%s)", v.name, g.expression("int"))
	} else {
		g.receive("larger(" + g.number() + ",\n" + g.number() + ")")
	}
}

func (g *generator) typeSwitch() {
	name := g.variables("")[0].name
	g.line("switch %s := anything(%s).(type) {", name, g.number())
	for _, typ := range []string{"int", "string", "pair"}[:1+g.IntN(3)] {
		g.line("case %s:", typ)
		g.block([]*variable{{name: name, typ: typ}}, g.statement, nil)
	}
	g.line("}")
}

func (g *generator) conditionSwitch() {
	g.line("switch {")
	for range 1 + g.IntN(3) {
		g.line("case %s:", g.condition())
		var ending func()
		if g.oneIn(4) {
			ending = func() { g.line("fallthrough") }
		}
		g.block(nil, pick(g, g.assign, g.statement), ending)
	}
	g.line("default:")
	g.block(nil, g.update, nil)
	g.line("}")
}

func (g *generator) textSwitch() {
	g.line("switch %s {", g.operand("string"))
	for _, clause := range []string{`case "a", "text":`, `case "":`, `case "bc", "def", "x":`, "default:"}[:1+g.IntN(4)] {
		g.line("%s", clause)
		g.block(nil, pick(g, g.assign, g.statement), nil)
	}
	g.line("}")
}

func (g *generator) selects() {
	g.line("if %s {", g.condition())
	g.line("\tpipe <- %s", g.number())
	g.line("}")
	v := g.variables("int")[0]
	v.used = false
	g.line("select {")
	g.line("case %s := <-pipe:", v.name)
	g.block([]*variable{v}, g.statement, nil)
	g.line("default:")
	g.block(nil, g.assign, nil)
	g.line("}")
}

// rounds writes the body of a loop, and its closing brace.
func (g *generator) rounds(declared []*variable, body func()) {
	g.loops++
	g.block(declared, body, nil)
	g.loops--
	g.line("}")
}

func (g *generator) runeLoop() {
	both := g.variables("int", "int32")
	both[0].used, both[1].used = false, false
	g.line("for %s, %s := range word(%s) {", both[0].name, both[1].name, g.number())
	g.rounds(both, g.few)
}

func (g *generator) nestedLoop() {
	counters := g.variables("int", "int")
	counters[0].fixed, counters[1].fixed = true, true
	label := "outer" + counters[0].name
	g.line("%s:", label)
	g.line("for %s := 0; %[1]s < 3; %[1]s++ {", counters[0].name)
	g.rounds(slices.Clone(counters[:1]), func() {
		g.line("for %s := %s; %[1]s < 3; %[1]s++ {", counters[1].name, counters[0].name)
		g.rounds(counters[1:], func() {
			g.update()
			g.line("if %s {", g.condition())
			g.line("\t%s %s", pick(g, "break", "continue"), label)
			g.line("}")
			g.statement()
		})
		g.assign()
	})
}

func (g *generator) endlessLoop() {
	left := g.variables("int")[0]
	left.fixed = true
	g.line("%s := %s&3 + 1", left.name, g.number())
	g.declare(left)
	g.line("for {")
	g.rounds(nil, func() {
		g.line("if %s--; %[1]s < 0 {", left.name)
		g.line("\tbreak")
		g.line("}")
		g.few()
	})
}

func (g *generator) invoked() {
	g.line("func() {")
	g.literal(nil, nil, g.few, nil)
	g.line("}()")
}
