package plan

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/redact"
)

// A local may have a secret under any name, but the line that declares it tells:
//
//	k := r.Header.Get("X-Api-Key")    a call, and a constant that labels a secret
//	s := vault.ReadPassword(user)     a call of a function with a secret's name
//
// There may be no source, so both are read from the line's instructions.

// A sourceLine is a line of a function, which may be an inlined one.
type sourceLine struct {
	function string
	line     int
}

// origins are the lines that fetch a secret, and those that make text from other text, in one function's code.
type origins struct {
	of              *gobin.Func
	secret, derived map[sourceLine]bool
}

// fetchesSecret reports whether the line that declares a variable at a site fetches a secret.
func (c *compiler) fetchesSecret(p *locate.Site, v locate.Variable) bool {
	switch {
	case !c.Redact.On() || !redact.HoldsText(v.Type):
		return false
	case v.Param || v.Result:
		return v.Result && c.Redact.Function(gobin.BaseName(p.Function))
	}
	return c.isSecretLine(p, v.Line)
}

// isSecretLine reports whether a line of a site's function fetches a secret.
func (c *compiler) isSecretLine(p *locate.Site, line int) bool {
	return c.originsIn(p.Func).secret[sourceLine{gobin.BaseName(p.Function), line}]
}

// derivesText reports whether a line of a site's function makes text from other text.
func (c *compiler) derivesText(p *locate.Site, line int) bool {
	return c.originsIn(p.Func).derived[sourceLine{gobin.BaseName(p.Function), line}]
}

func (c *compiler) originsIn(fn *gobin.Func) origins {
	if c.origins.of == fn {
		return c.origins
	}
	derived := map[sourceLine]bool{}
	insts, _ := c.Binary.Decode(fn) // it has a site, so it decodes
	secret, calls, labels := map[sourceLine]bool{}, map[sourceLine]bool{}, map[sourceLine]bool{}
	for i, in := range insts {
		callee := ""
		if in.Flow == arch.Call {
			if target := c.Binary.FuncAt(in.Target); target != nil {
				callee = target.Name
			}
		}
		loadsLabel := in.Address != 0 && c.Redact.Label(c.stringConstant(insts[i:])) > redact.None
		for _, frame := range c.Binary.Frames(in.PC) {
			line := sourceLine{gobin.BaseName(frame.Function), frame.Line}
			secret[line] = secret[line] || c.Redact.Function(gobin.BaseName(callee))
			derived[line] = derived[line] || makesText(callee)
			calls[line] = calls[line] || in.Flow == arch.Call
			labels[line] = labels[line] || loadsLabel
			callee = frame.Function // of the frame that it is inlined into
		}
	}
	for line := range secret {
		secret[line] = secret[line] || calls[line] && labels[line]
	}
	c.origins = origins{fn, secret, derived}
	return c.origins
}

// stringConstant returns the short string whose address the first instruction
// loads, or "". Go loads the length right after it, give or take a spill.
func (c *compiler) stringConstant(insts []arch.Inst) string {
	next := insts[1:min(len(insts), 3)]
	i := slices.IndexFunc(next, func(in arch.Inst) bool { return in.Small != 0 })
	if i < 0 {
		return ""
	}
	text, _ := c.Binary.Read(insts[0].Address, int(next[i].Small)) // nothing with an error
	if slices.ContainsFunc(text, func(b byte) bool { return b < ' ' }) {
		return "" // a descriptor, or other data
	}
	return string(text)
}
