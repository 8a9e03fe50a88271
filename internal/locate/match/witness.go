package match

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/outline"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
)

// The debug info gives a variable's name to every value that the variable ever
// has, and does not say when. So a name proves a value only where the source
// leaves one assignment that it can have come from:
//
//   - the variable has only one, and the value is made on its line;
//   - the value is made on the assignment's line, and cannot have come later through another variable of that line;
//   - the value is a Phi of the join at hand, and the variable is never a copy of another.

// named returns the values that have a word's name.
func (w *walker) named(word *steps.Word) []term.ID {
	list, ok := w.names[word]
	if ok || len(word.Spans) == 0 {
		return list
	}
	for _, span := range word.Spans {
		inst, ok := arch.Search(w.Insts, span.PC)
		if !ok || w.Before(inst) == nil || w.startsEarly(span, inst) {
			continue
		}
		value := w.Read(w.Before(inst), span.Piece)
		if value != term.Unknown && !slices.Contains(list, value) && !w.IsLeftover(value) {
			list = append(list, value)
		}
	}
	w.names[word] = list
	return list
}

// startsEarly reports whether a register has its name while a line is still working on it.
func (w *walker) startsEarly(span steps.Named, inst int) bool {
	if span.Piece.Kind == gobin.InFrame || inst+1 == len(w.Insts) || span.End <= w.Insts[inst+1].PC || w.Insts[inst].Flow != arch.Next {
		return false
	}
	value := w.Read(w.Before(inst), span.Piece)
	onThisLine := func(maker int) bool { return w.Line[maker] == w.Line[inst] && w.Node[maker] == w.Node[inst] }
	return value != w.Read(w.After(inst), span.Piece) && slices.ContainsFunc(w.Makers(value), onThisLine)
}

// witness returns the value that a step, which runs in a stretch, gives a word, or term.Unknown.
func (w *walker) witness(word *steps.Word, step int, in *outline.Stretch) term.ID {
	names, s := w.named(word), &w.Steps[step]
	if len(names) == 0 {
		return term.Unknown
	}
	if word.Assignments == 1 && len(names) == 1 && w.isMadeFor(names[0], word, step, in) {
		return names[0]
	}
	rival := func(other int) bool {
		return other != step && w.Steps[other].Copy == s.Copy && w.Steps[other].First <= s.Last && s.First <= w.Steps[other].Last
	}
	if word.Assignments > 1 && (word.Copied && w.hasSibling(word, step) || slices.ContainsFunc(w.setters[word], rival)) {
		return term.Unknown
	}
	found := term.Unknown
	for _, value := range names {
		if !w.existsBy(value, step, in) || !w.anyOrigin(value, func(leaf term.ID) bool { return w.madeBy(leaf, step) }) ||
			w.mayBeLater(value, word, step) {
			continue
		}
		if found != term.Unknown {
			return term.Unknown
		}
		found = value
	}
	return found
}

// mayBeLater reports whether a value may be that of another assignment, which computes it from this step's, as x += 2 does.
func (w *walker) mayBeLater(value term.ID, word *steps.Word, step int) bool {
	madeFor := func(step int) bool {
		return slices.ContainsFunc(w.Makers(value), func(inst int) bool { return w.onLinesOf(inst, &w.Steps[step]) })
	}
	t := w.Pool.At(value)
	if t.Op == term.Low {
		t = w.Pool.At(t.Args[0])
	}
	if word.Assignments == 1 || t.Op == term.Made || t.Op == term.Phi {
		return false
	}
	return !madeFor(step) || slices.ContainsFunc(w.setters[word], func(other int) bool { return other != step && madeFor(other) })
}

// isMadeFor reports whether the one value with a word's name can be that of its
// one assignment. The compiler reuses the numbers of values that it has deleted,
// and with them their names, so a name on a value from elsewhere shows nothing.
func (w *walker) isMadeFor(value term.ID, word *steps.Word, step int, in *outline.Stretch) bool {
	if !w.existsBy(value, step, in) {
		return false
	}
	if slices.ContainsFunc(w.Makers(value), func(inst int) bool { return w.onLinesOf(inst, &w.Steps[step]) }) {
		return true
	}
	// An address in the frame or the executable is made again wherever it is used.
	base, _ := w.Pool.Split(value)
	if op := w.Pool.At(base).Op; op != term.CFA && op != term.Bias || !word.Pointer {
		return false
	}
	return !slices.ContainsFunc(word.Spans, func(span steps.Named) bool {
		inst, _ := arch.Search(w.Insts, span.PC)
		return inst >= len(w.Insts) || !w.Dominates(in.From.Inst, inst)
	})
}

// hasSibling reports whether a step's statement assigns another variable, whose value the word's could take.
func (w *walker) hasSibling(word *steps.Word, step int) bool {
	const near = 4 // the steps of one assignment are together
	for _, s := range w.Steps[max(step-near, 0):min(step+near, len(w.Steps))] {
		for _, set := range s.Sets {
			own, other := word.Var, set.Word.Var
			if s.Frame != w.Steps[step].Frame || other == nil || other == own {
				continue
			}
			if own.Type.Kind == other.Type.Kind || own.Type.EmptyInterface() ||
				own.Type.Kind == reflect.Struct || other.Type.Kind == reflect.Struct ||
				own.Type.Size == other.Type.Size {
				return true
			}
		}
	}
	return false
}

// anyOrigin reports whether a value is made from a Made or a Phi that passes a test. Versions of memory do not count.
func (w *walker) anyOrigin(value term.ID, test func(leaf term.ID) bool) (found bool) {
	w.Pool.Visit(value, func(part term.ID) bool {
		t := w.Pool.At(part)
		switch t.Op {
		case term.Made, term.Phi:
			found = found || test(part)
		case term.Load:
			found = found || w.anyOrigin(t.Args[0], test)
		default:
		}
		return !found && t.Op.Computable()
	})
	return found
}

// existsBy reports whether all that a value is made from has been made by the end of a step.
// That includes the memory that it reads: a pointer from this line may be followed on a later one.
func (w *walker) existsBy(value term.ID, step int, in *outline.Stretch) bool {
	isLater := func(leaf term.ID) bool {
		at, _ := term.Unpair(w.Pool.At(leaf).K)
		switch w.Pool.At(leaf).Op {
		case term.Phi:
			return !w.Graph.Dominates(int32(at), w.Block(in.From)) && !w.madeBy(leaf, step)
		case term.Made:
			return at != in.From.Inst && !w.Dominates(at, in.From.Inst) && !w.madeBy(leaf, step)
		default:
			return false
		}
	}
	return !w.anyOrigin(value, isLater) && !slices.ContainsFunc(w.versionsRead(value), isLater)
}

// versionsRead returns the versions of memory that a value is loaded from, less the stores that are on top of them.
func (w *walker) versionsRead(value term.ID) (versions []term.ID) {
	w.Pool.Visit(value, func(part term.ID) bool {
		t := w.Pool.At(part)
		if t.Op == term.Load {
			memory := t.Args[1]
			for w.Pool.At(memory).Op == term.Store {
				memory = w.Pool.At(memory).Args[0]
			}
			versions = append(append(versions, memory), w.versionsRead(t.Args[0])...)
		}
		return t.Op.Computable()
	})
	return versions
}

// madeBy reports whether a Made or a Phi comes from the statement that a step is in.
func (w *walker) madeBy(leaf term.ID, step int) bool {
	at, _ := term.Unpair(w.Pool.At(leaf).K)
	if w.Pool.At(leaf).Op == term.Made {
		return w.onLinesOf(at, &w.Steps[step])
	}
	dominator := w.Graph.Blocks[at].Dominator
	if dominator < 0 {
		return false
	}
	branch := w.Graph.Blocks[dominator].End - 1
	in := w.StretchOf(branch)
	if in == nil || in.To.Inst != branch || in.To.Kind != outline.Branches {
		return false
	}
	owner := w.places[in.To.Index]
	return owner.isKnown() && owner.step() <= step && w.onLinesOf(branch, &w.Steps[step]) &&
		(!w.Steps[owner.step()].IsTest() || w.Steps[owner.step()].Frame == w.Steps[step].Frame ||
			w.Steps[owner.step()].Copy != w.Steps[step].Copy)
}

// namedPhi returns the one Phi of a node that has a word's name, or term.Unknown.
func (w *walker) namedPhi(n *outline.Node, word *steps.Word) (phi term.ID) {
	if word.Copied || word.Assignments < 2 {
		return term.Unknown
	}
	for _, value := range w.named(word) {
		t := w.Pool.At(value)
		if t.Op == term.Low {
			t = w.Pool.At(t.Args[0])
		}
		if block, _ := term.Unpair(t.K); t.Op == term.Phi && int32(block) == w.Block(n) {
			if phi != term.Unknown {
				return term.Unknown
			}
			phi = value
		}
	}
	if phi != term.Unknown && w.isAnothers(phi, word) {
		return term.Unknown
	}
	return phi
}

// isAnothers reports whether a value also has the name of a word that is never a copy. One of the
// two is then a copy after all, as when a call that returns its argument has left no code.
func (w *walker) isAnothers(value term.ID, word *steps.Word) bool {
	w.work.spend(len(w.setters) / 16)
	for other := range w.setters {
		if other.Var != word.Var && !other.Copied && other.Assignments > 1 && slices.Contains(w.named(other), value) {
			return true
		}
	}
	return false
}

// unrefuted reports whether a Phi may have the given values. Terms that are
// made from the same things can be tried on samples; others tell nothing.
func (w *walker) unrefuted(n *outline.Node, in []*outline.Stretch, phi term.ID, values []term.ID) bool {
	for i, s := range in {
		input := w.entering(n, s, phi)
		if values[i] == term.Unknown || w.same(input, values[i]) {
			continue
		}
		opaque := w.reads(values[i]) || w.reads(input) || w.anyOrigin(input, w.isUnmodelled) || w.anyOrigin(values[i], w.isUnmodelled)
		if !opaque && w.Pool.Compare(values[i], input).Different > 0 {
			return false
		}
	}
	return true
}

// reads reports whether a value is made from memory, or from an address in the executable, where equal strings may lie apart.
func (w *walker) reads(value term.ID) (found bool) {
	w.Pool.Visit(value, func(part term.ID) bool {
		op := w.Pool.At(part).Op
		found = found || op == term.Load || op == term.Bias
		return op.Computable()
	})
	return found
}

// isUnmodelled reports whether a leaf may be equal to a term that does not name it.
func (w *walker) isUnmodelled(leaf term.ID) bool {
	at, _ := term.Unpair(w.Pool.At(leaf).K)
	if w.Pool.At(leaf).Op == term.Phi {
		return !slices.ContainsFunc(w.Graph.Blocks[at].Preds, func(pred int32) bool { return !w.Graph.Forward(pred, int32(at)) })
	}
	return w.Insts[at].Flow != arch.Call
}

// agreed returns the machine's own spelling of a value, as when it divides by
// multiplying, if one with the word's name is made for this step and equals it on every sample.
func (w *walker) agreed(word *steps.Word, value term.ID, s *steps.Step) term.ID {
	p := w.Pool
	if names := w.named(word); len(names) == 0 || !p.At(value).Op.Computable() ||
		slices.Contains(names, value) || len(w.Makers(value)) > 0 {
		return value
	}
	for _, name := range w.named(word) {
		own := slices.ContainsFunc(w.Makers(name), func(inst int) bool {
			return w.onLinesOf(inst, s) || s.IsTest() && w.Insts[inst].Selects
		})
		if own && p.At(name).Op.Computable() && p.Alike(value, name) {
			return name
		}
	}
	return value
}
