package eval

import (
	"go/ast"
	"go/constant"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

// hexText writes the String of an ID, whose bytes are in groups with hyphens between.
func (c *Compiler) hexText(id Value, groups []int64) Value {
	a, length := c.A, 2*id.Type.Size+int64(len(groups))-1
	bytes, digits := c.reserve(id.Type.Size+8), c.reserve(length+8)
	c.Store(id, bytes)
	free := a.Scope()
	from, to := a.New(vm.Imm(bytes)), a.New(vm.Imm(digits))
	put := func(char vm.Reg) {
		a.Store(to, char)
		a.Set(to, to.Plus(1))
	}
	for _, size := range groups {
		bytes += size
		a.For(from, vm.Imm(bytes), vm.Imm(1), func(vm.Label) {
			b := a.Loaded(from, 1)
			for _, digit := range []vm.Reg{a.Calc(vm.OpShr, b, vm.Imm(4)), a.Calc(vm.OpAnd, b, vm.Imm(0xf))} {
				a.If(vm.OpNotBelow, digit, vm.Imm(10), func() { a.Set(digit, digit.Plus('a'-'0'-10)) })
				put(a.New(digit.Plus('0')))
			}
		})
		put(a.New(vm.Imm('-'))) // the last is past the end
	}
	free()
	return Value{Type: gobin.Predeclared("string"), Pieces: Words(a.New(vm.Imm(digits)), a.New(vm.Imm(length))), hexGroups: groups}
}

// refuseMisspelt refuses to compare the text of an ID with a constant that it never equals,
// as one pasted in capitals or without its hyphens is.
func (c *Compiler) refuseMisspelt(n ast.Expr, id, text Value) {
	if id.hexGroups == nil || text.constant == nil || text.constant.Kind() != constant.String {
		return
	}
	given := constant.StringVal(text.constant)
	digits := strings.ToLower(strings.NewReplacer("-", "", "{", "", "}", "", " ", "").Replace(given))
	var groups []string
	var wanted int64
	for _, size := range id.hexGroups {
		if wanted += 2 * size; int64(len(digits)) >= wanted {
			groups = append(groups, digits[wanted-2*size:wanted])
		}
	}
	if int64(len(digits)) != wanted || strings.Trim(digits, "0123456789abcdef") != "" {
		panic(c.mistake(n, "the ID has %d hex digits, so it never equals this; for a part of it, use strings.HasPrefix", wanted))
	}
	if spelt := strings.Join(groups, "-"); spelt != given {
		panic(c.mistake(n, "the ID is never spelt so; write %q", spelt))
	}
}
