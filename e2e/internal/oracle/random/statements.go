package random

import (
	"slices"
)

// maxNesting is the most scopes that a statement with a block may be inside.
const maxNesting = 4

func (g *generator) statement() {
	g.budget--
	kinds := []func(){
		g.define, g.define, g.define, g.assign, g.assign, g.assign, g.update, g.update, g.swap, g.store,
		g.use, g.use, g.use, g.defineTwo, g.callSmall, g.callSmall, g.idiom, g.idiom, g.idiom, g.idiom,
	}
	if len(g.scopes) < maxNesting {
		kinds = append(kinds, g.maybeAssign, g.maybeAssign, g.branch, g.branch, g.checkError, g.loop, g.loop, g.choose, g.closure)
	}
	if g.recovers {
		kinds = append(kinds, g.mayPanic, g.mayPanic)
	}
	pick(g, kinds...)()
}

func (g *generator) few() {
	for range 1 + g.IntN(3) {
		g.statement()
	}
}

// fresh returns a variable to declare, which may shadow one of an outer block.
func (g *generator) fresh(typ string) *variable {
	v := g.variables(typ)[0]
	outer := slices.DeleteFunc(g.visible(""), func(v *variable) bool { return slices.Contains(g.scopes[len(g.scopes)-1], v) })
	if len(outer) > 0 && g.oneIn(3) {
		v.name = pick(g, outer...).name
	}
	return v
}

func (g *generator) define() {
	v := g.fresh(g.anyType())
	if hasZero(v.typ) && g.oneIn(6) {
		g.line("var %s %s", v.name, v.typ)
	} else {
		g.line("%s := %s", v.name, g.expression(v.typ))
	}
	g.declare(v)
}

// defineTwo declares one variable, and with the same := may assign another.
func (g *generator) defineTwo() {
	both := g.variables("int", "int")
	scope := g.scopes[len(g.scopes)-1]
	at := slices.IndexFunc(scope, func(v *variable) bool { return v.typ == "int" && !v.fixed })
	// A block's first variables may be those of its header, which := would shadow.
	if at >= 0 && len(g.scopes) == 2 && g.oneIn(2) {
		g.line("%s, %s := split(%s)", both[0].name, scope[at].name, g.number())
	} else {
		g.line("%s, %s := split(%s)", both[0].name, both[1].name, g.number())
		g.declare(both[1])
	}
	g.declare(both[0])
}

func (g *generator) assign() {
	if v := g.assignable(""); v != nil {
		g.line("%s = %s", v.name, g.expression(v.typ))
	}
}

func (g *generator) update() {
	switch v := g.assignable(pick(g, "int", "int", "float64")); {
	case v == nil:
		g.assign()
	case g.oneIn(3):
		g.line("%s%s", v.name, pick(g, "++", "--"))
	default:
		g.line("%s %s %s", v.name, pick(g, "+=", "-="), g.operand(v.typ))
	}
}

func (g *generator) swap() {
	a := g.assignable("")
	if a == nil {
		return
	}
	switch b := g.assignable(a.typ); {
	case a == b:
		g.define()
	case g.oneIn(2):
		g.line("%s, %s = %[2]s, %[1]s", a.name, b.name)
	default:
		between := g.variables(a.typ)[0]
		g.line("%s := %s", between.name, a.name)
		g.line("%s = %s", a.name, b.name)
		g.line("%s = %s", b.name, between.name)
		g.declare(between)
	}
}

// store assigns a part of a variable, or through a pointer.
func (g *generator) store() {
	v := g.assignable(pick(g, "pair", "wide", "*pair", "[]int", "int"))
	switch {
	case v == nil:
		g.line("sink[%d] = %s", g.IntN(8), g.expression("int"))
	case v.typ == "int":
		g.line("bump(&%s)", v.name)
	case v.typ == "[]int":
		g.line("%s[0] = %s", v.name, g.expression("int"))
	default:
		g.line("%s.%s %s %s", v.name, pick(g, "a", "b"), pick(g, "=", "+="), g.expression("int"))
	}
}

func (g *generator) use() {
	if all := g.visible(""); len(all) > 0 {
		g.consume(pick(g, all...))
	}
}

// consume uses a variable, or only seems to, which leaves its assignments dead.
func (g *generator) consume(v *variable) {
	v.used = true
	switch {
	case g.oneIn(5):
		g.line("_ = %s", v.name)
	case v.typ == "int":
		g.line(pick(g, "use(%s)", "use(%s)", "sink[1] += %s"), v.name)
	case v.typ == "float64":
		g.line("useFloat(%s)", v.name)
	default:
		g.line("keep(%s)", v.name)
	}
}

// callSmall calls a function that may be inlined. It may store through its arguments, so the call stands alone.
func (g *generator) callSmall() {
	if len(g.small) == 0 || g.loops > 1 {
		return
	}
	call := g.call(pick(g, g.small...))
	if v := g.assignable("int"); v != nil && g.oneIn(2) {
		g.line("%s = %s", v.name, call)
		return
	}
	v := g.fresh("int")
	g.line("%s := %s", v.name, call)
	g.declare(v)
}

func (g *generator) mayPanic() { g.line("mayPanic(%s)", g.number()) }

func (g *generator) returns() { g.line("return %s", g.expressions(g.results)) }

// leaving returns a statement to end a branch with, or nil.
func (g *generator) leaving() func() {
	switch {
	case g.oneIn(4):
		return g.returns
	case g.loops > 0 && g.oneIn(2):
		return func() { g.line("%s", pick(g, "break", "continue")) }
	}
	return nil
}

// maybeAssign is what becomes a conditional move.
func (g *generator) maybeAssign() {
	g.line("if %s {", g.condition())
	g.block(nil, pick(g, g.assign, g.update, g.swap), nil)
	g.line("}")
}

func (g *generator) branch() {
	g.line("if %s {", g.condition())
	g.block(nil, g.few, g.leaving())
	if g.oneIn(4) {
		g.line("} else if %s {", g.condition())
		g.block(nil, g.statement, g.leaving())
	}
	if g.oneIn(3) {
		g.line("} else {")
		g.block(nil, g.statement, nil)
	}
	g.line("}")
}

func (g *generator) checkError() {
	err := &variable{name: "err", typ: "error", used: true}
	if g.oneIn(2) {
		g.line("if err := check(%s); err != nil {", g.number())
		g.block([]*variable{err}, g.statement, g.leaving())
	} else {
		v := g.variables("int")[0]
		g.line("%s, err := parse(%s)", v.name, g.number())
		g.declare(v)
		if !slices.ContainsFunc(g.scopes[len(g.scopes)-1], func(v *variable) bool { return v.name == "err" }) {
			g.declare(err)
		}
		err.used = true
		g.line("if err != nil {")
		g.block(nil, g.statement, g.leaving())
	}
	g.line("}")
}

func (g *generator) loop() {
	v := g.variables("int")[0]
	v.used = false
	switch kind := g.IntN(6); {
	case kind == 0:
		g.line("for _, %s := range %s {", v.name, g.operand("[]int"))
	case kind == 1 && g.goMinor >= 23:
		g.line("for %s := range %s {", v.name, pick(g, "upTo(2)", "upTo(3)", "3"))
	case kind == 2:
		v.fixed, v.used = true, true
		g.line("for %s := %s & 3; %[1]s > 0; %[1]s-- {", v.name, g.number())
	default:
		v.fixed, v.used = true, true
		g.line("for %s := 0; %[1]s < %s; %[1]s++ {", v.name, pick(g, "2", "3", "number(0)"))
	}
	g.rounds([]*variable{v}, g.few)
}

func (g *generator) choose() {
	g.line("switch %s & 3 {", g.number())
	for _, clause := range []string{"case 0:", "case 1, 2:", "default:"}[:2+g.IntN(2)] {
		g.line("%s", clause)
		g.block(nil, pick(g, g.assign, g.statement), nil)
	}
	g.line("}")
}

// literal writes the body of a function literal.
func (g *generator) literal(params []*variable, results []string, body, ending func()) {
	outerResults, loops := g.results, g.loops
	g.results, g.loops = results, 0
	g.block(params, body, ending)
	g.results, g.loops = outerResults, loops
}

func (g *generator) closure() {
	name, param := g.variables("func")[0].name, g.variables("int")
	g.line("%s := func(%s) int {", name, typed(param))
	g.literal(param, []string{"int"}, g.few, g.returns)
	g.line("}")
	if g.oneIn(2) {
		g.line("keep(%s)", name) // it escapes, and is not inlined
	}
	for range 1 + g.IntN(2) {
		pick(g, g.assign, g.update, g.use)()
		g.line("use(%s(%s))", name, g.number())
	}
}

func (g *generator) deferred() {
	if g.oneIn(4) {
		g.line("defer use(%s)", g.number())
		return
	}
	recovers := g.oneIn(2)
	g.line("defer func() {")
	g.literal(nil, nil, func() {
		if recovers {
			g.line("if cause := recover(); cause != nil {")
			g.block(nil, g.assign, nil)
			g.line("}")
		}
		g.statement()
	}, nil)
	g.line("}()")
	g.recovers = recovers
}
