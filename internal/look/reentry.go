package look

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// Go's locks are not reentrant, so a waiter may be the holder too:
//
//	func (s *Store) Add() { s.mu.Lock(); defer s.mu.Unlock(); s.Count() }
//	func (s *Store) Count() { s.mu.Lock(); … }
//
// Every waiter refers to the lock, so that tells nothing. It counts if a call on its stack
// stands after a Lock, and the source does not show that one to be of another lock.

// reentrants returns the waiters on a lock that may hold it already.
func (e *examiner) reentrants(w *wait) (members []int32) {
	if !w.kind.IsLock() {
		return nil
	}
	verdicts := map[*shape]bool{}
	for _, m := range w.waiters {
		sh := e.members[m].shape
		if _, known := verdicts[sh]; !known {
			verdicts[sh] = e.mayReenter(sh)
		}
		if verdicts[sh] {
			members = append(members, m)
		}
	}
	return members
}

func (e *examiner) mayReenter(sh *shape) bool {
	asker, method, ok := sh.asker()
	if !ok {
		return false
	}
	wanted := lockMention{function: asker.Function}
	if written := sh.written.once(e.namer, asker, func(nodes []ast.Node) []ast.Expr { return operands(nodes, method) }); len(written) == 1 {
		wanted.text = written[0]
	}
	return slices.ContainsFunc(e.locksTaken(sh), func(held lockMention) bool { return held.mayBe(wanted) })
}

// tookByName reports whether a stack stands after a Lock of something whose name ends as a lock's does.
func (e *examiner) tookByName(sh *shape, w *wait) bool {
	last := func(text string) string { return text[strings.LastIndexByte(text, '.')+1:] }
	wanted := last(e.namer.names[w.object].text)
	return wanted != "" && slices.ContainsFunc(e.locksTaken(sh), func(held lockMention) bool { return last(held.text) == wanted })
}

// locksTaken returns the calls of Lock that a stack stands after.
func (e *examiner) locksTaken(sh *shape) (list []lockMention) {
	for _, shown := range sh.shown {
		if goruntime.Plumbing(gobin.PackageOf(shown.Function)) {
			continue
		}
		for _, taken := range e.takenAt(sh.frames[shown.frame]) {
			if !slices.Contains(taken.functions, shown.Function) {
				continue
			}
			held := lockMention{function: taken.by.Function}
			written := taken.written.once(e.namer, taken.by, func(nodes []ast.Node) []ast.Expr {
				return append(operands(nodes, "Lock"), operands(nodes, "RLock")...)
			})
			if len(written) == 1 {
				held.text = written[0]
			}
			list = append(list, held)
		}
	}
	return list
}

// A lockMention is how a function writes a lock. Its text is "" without source.
type lockMention struct{ function, text string }

func (m lockMention) mayBe(other lockMention) bool {
	mine, theirs := strings.Split(m.text, "."), strings.Split(other.text, ".")
	areMethods := m.receiver() != "" && other.receiver() != ""
	switch {
	case areMethods && m.receiver() != other.receiver() && len(mine) <= 2 && len(theirs) <= 2:
		return false // each type has its own mu
	case m.text == "" || other.text == "":
		return true
	case m.function != other.function && len(mine) == 1 && len(theirs) == 1:
		return areMethods || m.text == other.text // an embedded lock goes by each method's name for its receiver
	}
	return mine[len(mine)-1] == theirs[len(theirs)-1]
}

// receiver returns the start of a method's name, up to the end of its pointer receiver, or "".
func (m lockMention) receiver() string {
	if before, _, ok := strings.Cut(m.function, ")."); ok {
		return before
	}
	return ""
}
