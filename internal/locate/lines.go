package locate

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/steps"
)

// NoSiteError says why no instruction can stand for a line.
type NoSiteError struct {
	// Reason completes a sentence that starts with the line's name.
	Reason string
}

func (e *NoSiteError) Error() string { return "the line " + e.Reason }

// ErrNoCode is the error for a line that is not in the build at all.
var ErrNoCode = &NoSiteError{"has no code in this build"}

var (
	errNoStatement = &NoSiteError{"has no code of its own, since no statement starts there"}
	errTwins       = &NoSiteError{"is in one of several function literals that start on one line, which the binary does not tell apart"}
	errMerged      = &NoSiteError{"has been merged with its neighbours by the compiler, so no instruction runs exactly when it does"}
)

// AllCopies is the limit that leaves no copy of a line out.
const AllCopies = -1

// Line returns the sites of a line, in a file as the build spells it. Each run
// of the line passes exactly one. It stops after so many functions that have sites.
//
// A line stands for the first statement that starts on it, so a loop's header
// runs when the loop starts, and a func line gives the function's entry. Copies
// in functions that are unsafe are left out. The error is a *NoSiteError, or if
// there are only such copies a *gobin.UnsafeError.
func (l *Locator) Line(file string, line, limit int) ([]*Site, error) {
	parsed, err := l.sources.File(file)
	if err != nil {
		return l.lineWithoutSource(file, line, limit, err)
	}
	start, ok := parsed.Start(line)
	if !ok {
		if funcs, _ := l.bin.FuncsOnLines(file, line, line); len(funcs) > 0 { // none with an error
			return nil, errNoStatement
		}
		return nil, ErrNoCode
	}
	if parsed.HasTwin(start.Function) {
		return nil, errTwins
	}
	funcs, err := l.bin.FuncsOnLines(file, start.Line, start.EndLine)
	if err != nil {
		return nil, err
	}
	sites, err := l.collect(funcs, limit, func(y *gobin.Body) (sites []*Site, err error) {
		done := map[steps.Copy]bool{}
		for _, node := range copiesIn(y) {
			own := y.FunctionOf(node)
			holds := own.File == file && own.Line == start.Line && !steps.IsRangeBody(own.Name) &&
				gobin.IsClosure(gobin.BaseName(own.Name)) == start.Literal
			// The body of a loop over a function is one too, and an old Go does not say where an inlined function starts.
			mayHold := own.File == file && !start.Entry && (steps.IsRangeBody(own.Name) && own.Line < line || own.Line == 0)
			if !holds && !mayHold {
				continue
			}
			more, err := l.inCopy(y, node, line, start, holds, done)
			if err != nil {
				return nil, err
			}
			sites = append(sites, more...)
		}
		return sites, nil
	})
	if l.mayMissRuns(sites, parsed, start.Function) {
		return nil, errVanishes
	}
	return sites, err
}

// inCopy returns the sites of a line in one copy of a function. Copies that share their steps are done once.
func (l *Locator) inCopy(y *gobin.Body, node int32, line int, start steps.Start, holds bool, done map[steps.Copy]bool) ([]*Site, error) {
	if start.Entry && node < 0 {
		s, err := l.Entry(y.Func)
		return []*Site{s}, err
	}
	f, err := l.function(y.Func)
	if err != nil {
		return nil, err
	}
	if f.program != nil && f.program.Lowered[f.program.Copies[node]] {
		c := f.program.Copies[node]
		if done[c] {
			return nil, nil
		}
		done[c] = true
		return l.marked(f, c, func(m *steps.Mark) bool { return m.Pos == start.Pos && m.Line == line })
	}
	if start.Entry {
		return l.inlinedWithoutSource(f, node)
	}
	if !holds && !hasLine(y, node, line) {
		return nil, nil
	}
	if start.Loop {
		return nil, errMerged
	}
	return l.anchored(f, node, line)
}

// collect gathers the sites that each of some functions has.
func (l *Locator) collect(funcs []*gobin.Func, limit int, sitesIn func(*gobin.Body) ([]*Site, error)) (sites []*Site, err error) {
	var unsafe error
	for _, fn := range funcs {
		var more []*Site
		y, err := l.bin.Body(fn)
		if why := fn.Unsafe(); why != "" {
			err = &gobin.UnsafeError{Function: fn.Name, Reason: why}
		} else if err == nil {
			more, err = sitesIn(y)
		}
		if errors.Is(err, gobin.ErrUnsafe) {
			unsafe = err
			continue
		} else if err != nil {
			return nil, err
		}
		if sites = append(sites, more...); len(more) > 0 {
			limit--
		}
		if limit == 0 {
			break
		}
	}
	if len(sites) == 0 {
		return nil, cmp.Or(unsafe, error(ErrNoCode))
	}
	return sites, nil
}

// copiesIn returns the function itself and the calls that are inlined in it, without wrappers, which have the lines of what they lead to.
func copiesIn(y *gobin.Body) []int32 {
	nodes := append([]int32{-1}, slices.Sorted(maps.Keys(y.Inlined))...)
	return slices.DeleteFunc(nodes, func(node int32) bool { return y.FunctionOf(node).Wrapper })
}

// lineIn returns an instruction's line in a copy, or 0 if it is not in that copy.
func lineIn(y *gobin.Body, node int32, inst int) int {
	for i := range y.Frames(inst) {
		if y.Node[i] == node {
			return int(y.Line[i])
		}
	}
	return 0
}

func hasLine(y *gobin.Body, node int32, line int) bool {
	for i := y.Checked; i < y.Tail; i++ {
		if lineIn(y, node, i) == line {
			return true
		}
	}
	return false
}

// Candidates returns, in order, the lines of a file that may have sites.
func (l *Locator) Candidates(file string) ([]int, error) {
	if parsed, err := l.sources.File(file); err == nil {
		return slices.Sorted(maps.Keys(parsed.Starts())), nil
	}
	return l.bin.Lines(file)
}

// Inlined returns the sites at which a function, by its symbol or its BaseName,
// starts where it is inlined, and at least how many such copies have none.
func (l *Locator) Inlined(name string) (sites []*Site, missed int, err error) {
	funcs, err := l.bin.FuncsInlining(name)
	if err != nil {
		return nil, 0, err
	}
	sites, err = l.collect(funcs, AllCopies, func(y *gobin.Body) (sites []*Site, err error) {
		done := map[steps.Copy]bool{}
		for _, node := range slices.Sorted(maps.Keys(y.Inlined)) {
			if call := y.Inlined[node]; call.Name != name && (gobin.BaseName(call.Name) != name || call.Wrapper) {
				continue
			}
			more, err := l.inlinedCopy(y, node, done)
			if _, none := errors.AsType[*NoSiteError](err); none {
				missed++
			} else if err != nil {
				return nil, err
			}
			sites = append(sites, more...)
		}
		return sites, nil
	})
	if errors.Is(err, ErrNoCode) || errors.Is(err, gobin.ErrUnsafe) {
		err = nil
	}
	if len(sites) > 0 {
		file, _ := l.sources.File(sites[0].Frames[0].File) // nil with an error
		if start, ok := file.Start(sites[0].Frames[0].Line); ok && l.mayMissRuns(sites, file, start.Function) {
			missed++
		}
	}
	return sites, missed, err
}

func (l *Locator) inlinedCopy(y *gobin.Body, node int32, done map[steps.Copy]bool) ([]*Site, error) {
	f, err := l.function(y.Func)
	if err != nil {
		return nil, err
	}
	if f.program == nil || !f.program.Lowered[f.program.Copies[node]] {
		return l.inlinedWithoutSource(f, node)
	}
	c := f.program.Copies[node]
	if done[c] {
		return nil, nil
	}
	done[c] = true
	return l.marked(f, c, func(m *steps.Mark) bool { return m.Entry })
}
