package plan

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate"
	"github.com/borescope/borescope/internal/plan/statements"
	"github.com/borescope/borescope/internal/source"
)

// Memo keeps the analyses of the functions that were last planned in. It serves one build, with one source.
type Memo struct {
	locator *locate.Locator

	floatsOf *gobin.Func
	floats   locate.Floats

	spAt    uint64
	spDelta int

	statements map[string]*statements.File // of the files that recordings last read, by name
}

func (m *Memo) keepStatements(name string, file *statements.File) {
	const mostFiles = 16
	if m.statements == nil || len(m.statements) == mostFiles {
		m.statements = map[string]*statements.File{}
	}
	m.statements[name] = file
}

func (m *Memo) locate(bin *gobin.Binary, files source.Files) *locate.Locator {
	if m.locator == nil || m.locator.Binary() != bin {
		*m = Memo{locator: locate.New(bin, files)}
	}
	m.locator.Retry(files)
	return m.locator
}

// floats says where a function stores its floats. Sites are written a function at a time, so one is kept.
func (c *compiler) floats(fn *gobin.Func) locate.Floats {
	if c.memo.floatsOf != fn {
		c.memo.floatsOf, c.memo.floats = fn, locate.FloatsOf(c.Binary, fn)
	}
	return c.memo.floats
}

// spDelta is fn.SPDelta, which each site asks several times.
func (c *compiler) spDelta(fn *gobin.Func, pc uint64) int {
	if c.memo.spAt != pc {
		c.memo.spAt, c.memo.spDelta = pc, fn.SPDelta(pc)
	}
	return c.memo.spDelta
}

// body returns the code of a function that has a site, and so has been decoded before.
func (c *compiler) body(fn *gobin.Func) *gobin.Body {
	y, err := c.Binary.Body(fn)
	if err != nil {
		panic(err)
	}
	return y
}
