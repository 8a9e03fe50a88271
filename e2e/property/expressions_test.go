package property

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An exprMaker spells random expressions over testdata/conditions. An argument
// is written in.x and a result results.x, as the target's own copies are named.
type exprMaker struct {
	*generator
	late bool // results may be named
}

var numberTypes = []string{"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "Kind"}

// operands are the ways to a value of each type. <T> stands for any expression
// of type T, and # for a small index.
var operands = map[string][]string{
	"int8":  {"in.i8", "<Node>.I8", "<Node>.Extra.N"},
	"int16": {"<Node>.I16", `<Node>.ByAny[1]`, `<Node>.ByAny["a"]`, "<Node>.ByAny[<uint8>]"},
	"int32": {"in.i32", "<Node>.I32", "<Inner>.N", "<Node>.Ints[#]", "<Node>.Ints[#:][0]", "results.n"},
	"int64": {"in.i64", "<Node>.I64"},
	"int": {
		"<Node>.I", "<Node>.Deep[#]", "<Node>.ByName[<string>]", `<Node>.ByName["ab"]`, "<any>.(int)", "<error>.(*Failure).Code", "len(<string>)",
		"len(<Node>.Ints)", "cap(<Node>.Strs)", "cap(<Node>.Ints[#:#])", "len(<Node>.ByID)", "len(<Node>.Ch)", "cap(<Node>.Ch)", "len(in.v.Arr)",
	},
	"uint8":   {"in.u8", "<Node>.U8", "<Node>.Arr[#]", "<Node>.Bytes[#]", "<string>[#]", "<any>.(uint8)", "results.u"},
	"uint16":  {"in.u16", "<Node>.U16", "<Node>.E"},
	"uint32":  {"<Node>.U32"},
	"uint64":  {"in.u64", "<Node>.U64", "uint64(<error>.(Errno))"},
	"uint":    {"<Node>.U"},
	"Kind":    {"<Node>.K", "KindOne", "KindMinus", "<any>.(Kind)"},
	"float32": {"in.f32", "<Node>.F32", "<Node>.F", "<Inner>.F", "(-<float32>)"},
	"float64": {"in.f64", "<Node>.F64", "<any>.(float64)", "(-<float64>)"},
	"string": {
		"in.s", "in.t", "<Node>.S", "<Node>.Tag", "<Inner>.Tag", "<Node>.Strs[#]", "<Node>.ByByte[<uint8>]", "<Node>.ByByte[1]", "string(<Node>.Bytes)",
		"<any>.(string)", "<string>[#:]", "<string>[:#]", "results.text",
	},
	"bool": {
		"in.b", "<Node>.B", "results.ok", "failed()", "strings.HasPrefix(<string>, <text>)", "strings.HasSuffix(<string>, <text>)", "strings.Contains(<string>, <text>)",
		"(<*Node> == nil)", "(nil != <*Node>)", "(<*Node> == <*Node>)", "(<Node>.Ints == nil)", "(<Node>.ByID != nil)", "(<Node>.ByID[1] == nil)", "(<Node>.Ch == nil)",
		"(<any> == nil)", "(<error> != nil)", "(<any> == <any>)", "(<error> != <error>)", "(<any> == 1)", `(<any> != "a")`, "(<any> == <uint8>)", "(<error> == Errno(2))",
		"(<Inner> == <Inner>)", "(<Node>.Arr != <Node>.Arr)", "(<bool> == <bool>)",
	},
	"any":   {"in.x", "<Node>.Any"},
	"error": {"<Node>.Err", "results.err"},
	"Inner": {"<Node>.Inner", "<Node>.Pairs[#]", "(*<Node>.ByID[<int64>])", "<Node>.ByReal[0]", "<Node>.ByReal[<float64>]", "<any>.(Inner)"},
	"*Node": {"in.p", "in.p", "in.q", "in.v.Next", "<*Node>.Next", "results.node"},
	"Node":  {"in.v", "in.v", "global", "<*Node>", "<*Node>", "(*<*Node>)"},
}

var placeholder = regexp.MustCompile(`<\*?\w+>|#`)

func (m *exprMaker) operand(typ string, depth int) string {
	forms := slices.DeleteFunc(slices.Clone(operands[typ]), func(form string) bool { return !m.late && isLate(form) })
	if late := slices.IndexFunc(forms, isLate); late >= 0 && m.oneIn(2) {
		return forms[late]
	}
	return placeholder.ReplaceAllStringFunc(pick(m.generator, forms...), func(part string) string {
		switch part {
		case "#":
			return pick(m.generator, "0", "1", "2", "in.u8", "in.i8", "in.u64", "in.i32&1")
		case "<text>":
			return m.orConstant("string", depth-1)
		}
		return m.of(strings.Trim(part, "<>"), depth-1)
	})
}

func isLate(text string) bool {
	return strings.Contains(text, "results.") || strings.Contains(text, "failed()")
}

func (m *exprMaker) orConstant(typ string, depth int) string {
	g := m.generator
	switch {
	case !m.oneIn(3):
		return m.of(typ, depth)
	case typ == "string":
		return pick(g, `""`, `"a"`, `"ab"`, `"bc"`, `"abcdefgh"`, `"abcdefghi"`, `"世界"`, `"\xff"`, "`a` + `b`", `"a\x00"`)
	case strings.HasPrefix(typ, "float"):
		return pick(g, "0", "-0.0", "1", "0.1", "-2.5", "1e-45", "5e-324", "1e30", "1/2", "1/2.0", typ+"(float32(0.1))")
	}
	return pick(g, "0", "1", "2", "-1", "Three", "7", "63", "64", "127", "-128", "255", "'a'", "2.0", "0x7fffffff", "(1<<32 - 1)", "(1<<63)", "(-1<<63)", "(7/2)", "^"+typ+"(1)")
}

func (m *exprMaker) of(typ string, depth int) string {
	g := m.generator
	if depth <= 0 || m.oneIn(4) {
		return m.operand(typ, depth)
	}
	switch {
	case typ == "bool" && m.oneIn(3):
		return fmt.Sprintf(pick(g, "(%s && %s)", "(%s || %s)", "(!%s && %s)", "!(%s || %s)"), m.of(typ, depth-1), m.of(typ, depth-1))
	case typ == "bool":
		of := pick(g, pick(g, numberTypes...), pick(g, numberTypes...), "float32", "float64", "string")
		return m.binary(of, depth, "==", "!=", "<", "<=", ">", ">=")
	case !slices.Contains(numberTypes, typ):
		return m.operand(typ, depth)
	}
	switch m.IntN(8) {
	case 0:
		return "(" + pick(g, "-", "^", "+") + m.of(typ, depth-1) + ")"
	case 1:
		return typ + "(" + m.of(pick(g, numberTypes...), depth-1) + ")"
	case 2, 3:
		return fmt.Sprintf("(%s %s %s)", m.of(typ, depth-1), pick(g, "<<", ">>"), m.orConstant(pick(g, numberTypes...), depth-1))
	}
	return m.binary(typ, depth, "+", "-", "*", "/", "/", "%", "%", "&", "|", "^", "&^")
}

func (m *exprMaker) binary(typ string, depth int, operators ...string) string {
	x, y := m.of(typ, depth-1), m.orConstant(typ, depth-1)
	if m.oneIn(4) {
		x, y = y, x
	}
	return fmt.Sprintf("(%s %s %s)", x, pick(m.generator, operators...), y)
}
