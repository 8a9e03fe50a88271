package eval

import (
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/vm"
)

// A name can be data, and a condition or a metric never sends that data to the
// decoder. So a program has a routine that does what redact.Level does, written
// from the same terms. It keeps the last letters that it read in one register,
// five bits each, and in another a bit for each letter that starts a word:
//
//	X-Api-Key   window: x a p i k e y   starts: 1 1 0 0 1 0 0
//
// At the end of each word, a term matches if the window ends with it and a word
// starts where it does: here "key" and "apikey", but not "pikey".

// The routines borrow the walker's registers, which are free while an expression is evaluated.
const (
	regBack  = walk.FirstRegister + iota // the way back from judgeName
	regAt                                // the next byte, in scratch memory
	regStop                              // the end of the text
	regWhole                             // 0 to stop at a byte that no name has
	regLevel                             // the answer

	regMarkedBack // the way back from findMark
	regEnd        // where findMark stops looking
	regClipped    // not 0 if the text goes on past regStop
	regRoutine    // the first that is free
)

// routines are the starts of those that a program has asked for.
type routines struct {
	judgeName, findMark vm.Label
	wanted              bool
}

func (c *Compiler) routine() *routines {
	if !c.routines.wanted {
		c.routines = routines{c.A.Label(), c.A.Label(), true}
	}
	return &c.routines
}

// Finish writes the routines that expressions call.
func (c *Compiler) Finish() {
	if !c.routines.wanted {
		return
	}
	c.A.Registers(regRoutine, 255)
	writeFindMark(c.A, c.routines) // keeps its registers, since it calls the other
	c.A.Bind(c.routines.judgeName)
	newJudge(c.A, c.Redact.Terms()).write()
}

// The classes of bytes.
const (
	separator vm.Imm = iota
	lower
	upper
	digit
)

const (
	letterBits    = 5
	windowLetters = 64 / letterBits
)

type judge struct {
	a     *vm.Asm
	terms []redact.Term

	char, class, previous, window, starts, temp vm.Reg
	// As in redact.Level.
	added, anywhere, last, measure, qualified, afterQualifier vm.Reg
}

func newJudge(a *vm.Asm, terms []redact.Term) *judge {
	zero := func() vm.Reg { return a.New(vm.RegZero) }
	return &judge{
		a: a, terms: terms, char: a.Temp(), class: a.Temp(), temp: a.Temp(), afterQualifier: a.Temp(),
		previous: zero(), window: zero(), starts: zero(),
		added: zero(), anywhere: zero(), last: zero(), measure: zero(), qualified: a.New(vm.Imm(1)),
	}
}

// jumpIfIn goes to a label if a byte is from first to last.
func jumpIfIn(a *vm.Asm, char vm.Reg, first, last byte, to vm.Label) {
	defer a.Scope()()
	a.JumpIf(vm.OpBelow, a.New(char.Plus(-int64(first))), vm.Imm(last-first+1), to)
}

func (j *judge) write() {
	a := j.a
	boundary, letter, next, finish := a.Label(), a.Label(), a.Label(), a.Label()
	inWord := a.Label()
	top := a.Here()
	j.classify(inWord, boundary)

	a.Bind(boundary)
	a.If(vm.OpNe, j.previous, separator, j.endWord)
	a.If(vm.OpEq, j.class, separator, func() {
		a.JumpIf(vm.OpNotBelow, regAt, regStop, finish)
		if slices.ContainsFunc(j.terms, func(t redact.Term) bool { return slices.Max([]byte(t.Text)) >= 0x80 }) {
			// The host added a word that is not ASCII, and this could be it.
			a.If(vm.OpNotBelow, j.char, vm.Imm(0x80), func() { a.Set(j.added, vm.Imm(1)) })
		}
		a.JumpIf(vm.OpNe, regWhole, vm.RegZero, next)
		a.JumpIf(vm.OpEq, j.char, vm.Imm('_'), next)
		jumpIfIn(a, j.char, '-', '.', next)
		a.JumpIf(vm.OpNotBelow, j.char, vm.Imm(0x80), next)
		a.Jump(finish)
	})
	a.Do(vm.OpAdd, j.starts, j.starts, j.starts.Plus(1))
	a.Jump(letter)
	a.Bind(inWord)
	a.Do(vm.OpAdd, j.starts, j.starts, j.starts)
	a.Bind(letter)
	a.Do(vm.OpShl, j.window, j.window, vm.Imm(letterBits))
	a.Do(vm.OpAnd, j.char, j.char, vm.Imm(1<<letterBits-1)) // the same in both cases
	a.Do(vm.OpOr, j.window, j.window, j.char)
	a.Bind(next)
	a.Set(j.previous, j.class)
	a.Set(regAt, regAt.Plus(1))
	a.Jump(top)

	a.Bind(finish)
	a.Set(regLevel, j.last)
	a.If(vm.OpNe, j.anywhere, vm.RegZero, func() { a.Set(regLevel, vm.Imm(redact.Strong)) })
	a.If(vm.OpNe, j.measure, vm.RegZero, func() { a.Set(regLevel, vm.Imm(redact.None)) })
	a.If(vm.OpNe, j.added, vm.RegZero, func() { a.Set(regLevel, vm.Imm(redact.Strong)) })
	a.Goto(regBack)
}

// classify reads the next byte, and goes to inWord if it is of the same word as the one before.
func (j *judge) classify(inWord, boundary vm.Label) {
	a := j.a
	isLower, isUpper, isDigit := a.Label(), a.Label(), a.Label()
	a.If(vm.OpBelow, regAt, regStop, func() {
		a.Load(j.char, regAt, 1)
		jumpIfIn(a, j.char, 'a', 'z', isLower)
		jumpIfIn(a, j.char, 'A', 'Z', isUpper)
		jumpIfIn(a, j.char, '0', '9', isDigit)
	})
	a.Set(j.class, separator)
	a.Jump(boundary)

	a.Bind(isLower)
	a.Set(j.class, lower)
	a.JumpIf(vm.OpEq, j.previous, lower, inWord)
	a.JumpIf(vm.OpEq, j.previous, upper, inWord)
	a.Jump(boundary)

	a.Bind(isUpper) // in HTTPAuth, the A starts a word
	a.Set(j.class, upper)
	a.JumpIf(vm.OpNe, j.previous, upper, boundary)
	a.JumpIf(vm.OpEq, regStop, regAt.Plus(1), inWord)
	a.Load(j.temp, regAt.Plus(1), 1)
	jumpIfIn(a, j.temp, 'a', 'z', boundary)
	a.Jump(inWord)

	a.Bind(isDigit)
	a.Set(j.class, digit)
	a.JumpIf(vm.OpEq, j.previous, digit, inWord)
	a.Jump(boundary)
}

// packed returns up to n of a text's last letters as the window holds them, and their mask.
func packed(text string, n int) (letters, mask vm.Imm) {
	for _, c := range []byte(text[max(len(text)-n, 0):]) {
		letters, mask = letters<<letterBits|vm.Imm(c&(1<<letterBits-1)), mask<<letterBits|(1<<letterBits-1)
	}
	return letters, mask
}

// endWord applies the terms that end here. It finds them by their last two letters.
func (j *judge) endWord() {
	a := j.a
	a.Set(j.afterQualifier, j.qualified)
	a.If(vm.OpNe, j.previous, digit, func() {
		for _, r := range []vm.Reg{j.last, j.measure, j.qualified} {
			a.Set(r, vm.RegZero)
		}
	})
	groups := map[vm.Imm][]redact.Term{}
	for _, term := range j.terms {
		if len(term.Text) == 1 {
			j.apply(term)
			continue
		}
		key, _ := packed(term.Text, 2)
		groups[key] = append(groups[key], term)
	}
	dispatch(a, a.Calc(vm.OpAnd, j.window, vm.Imm(1<<(2*letterBits)-1)), groups, j.apply)
}

func (j *judge) apply(term redact.Term) {
	a, other := j.a, j.a.Label()
	defer a.Bind(other)
	letters, mask := packed(term.Text, windowLetters)
	a.Do(vm.OpAnd, j.temp, j.window, mask)
	a.JumpIf(vm.OpNe, j.temp, letters, other)
	if term.Role != redact.Ending && len(term.Text) < 64 {
		a.Do(vm.OpAnd, j.temp, j.starts, vm.Imm(1)<<(len(term.Text)-1))
		a.JumpIf(vm.OpEq, j.temp, vm.RegZero, other)
	}
	switch term.Role {
	case redact.Added:
		a.Set(j.added, vm.Imm(1))
	case redact.Word, redact.Ending:
		a.Set(j.anywhere, vm.Imm(1))
	case redact.Last:
		a.Set(j.last, vm.Imm(redact.Strong))
	case redact.Key:
		a.JumpIf(vm.OpNe, j.afterQualifier, vm.RegZero, other)
		fallthrough
	case redact.Hint:
		a.If(vm.OpEq, j.last, vm.RegZero, func() { a.Set(j.last, vm.Imm(redact.Weak)) })
	case redact.Measure:
		a.Set(j.measure, vm.Imm(1))
		fallthrough
	case redact.Qualifier:
		a.Set(j.qualified, vm.Imm(1))
	}
}

// dispatch writes a binary search for the group with the key in a register, and each of the group's cases.
func dispatch[T any](a *vm.Asm, key vm.Reg, groups map[vm.Imm][]T, write func(T)) {
	done := a.Label()
	var search func(keys []vm.Imm)
	search = func(keys []vm.Imm) {
		if half := len(keys) / 2; half > 0 {
			a.If(vm.OpBelow, key, keys[half], func() { search(keys[:half]) })
			search(keys[half:])
			return
		}
		a.JumpIf(vm.OpNe, key, keys[0], done)
		for _, item := range groups[keys[0]] {
			write(item)
		}
		a.Jump(done)
	}
	search(slices.Sorted(maps.Keys(groups)))
	a.Bind(done)
}
