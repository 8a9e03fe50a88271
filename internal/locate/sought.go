package locate

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/locate/match"
	"github.com/borescope/borescope/internal/locate/steps"
	"github.com/borescope/borescope/internal/term"
	"github.com/borescope/borescope/probes"
)

// A soughtValue is proven to be at an address, or to have some words, in terms of the machine. Either may be unknown.
type soughtValue struct {
	t       *gobin.Type
	address term.ID
	words   []term.ID
	// unknown says why a term is not known.
	unknown *probes.Note
}

type soughtVariable struct {
	Variable
	now, initial soughtValue
}

func (s *soughtValue) isUnproven() bool {
	return s.address == term.Unknown && !slices.ContainsFunc(s.words, func(x term.ID) bool { return x != term.Unknown }) && s.t.Size > 0 ||
		s.address == term.Unknown && s.t.Kind != reflect.Struct && slices.Contains(s.words[:min(len(s.words), 2)], term.Unknown)
}

// fromSource lists the variables that the source has in scope.
func (f *function) fromSource(m match.Moment, scope *steps.Var, suspended bool) (list []soughtVariable, dict *soughtValue) {
	terms := func(words []*steps.Word) (values []term.ID) {
		for _, w := range words {
			values = append(values, m.Words[w.Index])
		}
		return values
	}
	hidden, stale := map[string]bool{}, staleHomes(m)
	for v := scope; v != nil; v = v.Outer {
		if hidden[v.Name] {
			continue
		}
		hidden[v.Name] = true
		s := soughtVariable{
			Variable: Variable{Name: v.Name, Type: v.Type, Line: v.Line, Param: v.Param, Result: v.Result, DictIndex: v.DictIndex},
			now:      soughtValue{t: v.Type, words: terms(v.Words), unknown: unproven},
			initial:  soughtValue{t: v.Type, words: terms(v.Initial), unknown: unproven},
		}
		if suspended && v.Deferred { // a panic runs deferred calls from wherever the function stands
			s.now.words = nil
		}
		if v.Uncaptured {
			s.now.unknown = uncaptured
		}
		if v.Address != nil {
			s.now.address = m.Words[v.Address.Index]
		}
		if m.Behind && v.Type != nil {
			s.now.withholdMemory(f.Pool, m.OnlyStatic, v.Aliased)
			s.initial.withholdMemory(f.Pool, m.OnlyStatic, v.Aliased)
		}
		s.now.withholdPointers(f.Pool, stale)
		s.initial.withholdPointers(f.Pool, stale)
		list = append(list, s)
	}
	slices.Reverse(list)
	if word := f.program.Dict; word != nil {
		dict = &soughtValue{t: gobin.Predeclared("uintptr"), words: []term.ID{m.Words[word.Index]}, unknown: unproven}
	}
	return list, dict
}

// withholdMemory gives up on a value that would be read from memory that is behind the source, or that leads there.
func (s *soughtValue) withholdMemory(p *term.Pool, onlyStatic, aliased bool) {
	if _, framed := p.Relative(s.address, term.CFA); (aliased || !framed) && !onlyStatic && s.address != term.Unknown {
		s.address, s.unknown = term.Unknown, behind
	}
	if refers(s.t, false) {
		s.address, s.words, s.unknown = term.Unknown, nil, behind
	}
}

// staleHomes returns the parts of the frame whose variables have had their address taken, and may not be up to date there.
func staleHomes(m match.Moment) (homes []gobin.Extent) {
	if m.Step == nil {
		return nil
	}
	for word := m.Step.Live; word != nil; word = word.Below {
		if v := word.Var; v != nil && word == v.Address && v.Aliased && v.Home != nil && m.Words[word.Index] == term.Unknown {
			homes = append(homes, *v.Home)
		}
	}
	return homes
}

// withholdPointers gives up on a value that points into some parts of the frame.
func (s *soughtValue) withholdPointers(p *term.Pool, parts []gobin.Extent) {
	leadsThere := func(word term.ID) bool {
		offset, framed := p.Relative(word, term.CFA)
		return framed && slices.ContainsFunc(parts, gobin.Extent{Offset: offset, Size: 1}.Overlaps)
	}
	if slices.ContainsFunc(s.words, leadsThere) {
		s.address, s.words, s.unknown = term.Unknown, nil, behind
	}
}

// refers reports whether a value of a type has pointers. Those of strings, which never change, count only if asked.
func refers(t *gobin.Type, strings bool) bool {
	switch t.Kind {
	case reflect.String:
		return strings
	case reflect.Array:
		return t.Len() > 0 && refers(t.Elem(), strings)
	case reflect.Struct:
		return slices.ContainsFunc(t.Fields(), func(f gobin.Field) bool { return refers(f.Type, strings) })
	default:
		return t.Kind > reflect.Complex128
	}
}
