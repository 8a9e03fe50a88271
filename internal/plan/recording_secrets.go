package plan

import (
	"slices"
	"unicode"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/redact"
)

// A callee has its own names for what it is passed:
//
//	digest(password)   func digest(data string)
//
// A probe on digest would show data too, but a recording of its caller would do so unasked.
// So the text in a call's values is withheld, at any depth, if the line that makes it names a secret.

// noteFetched notes the variables that have a secret under a name that does not say so.
func (f *followed) noteFetched(sites []*lineSite) {
	for _, s := range sites {
		for _, v := range s.view.scope.Variables {
			if v.Fetched || f.eval.Withheld(&s.view.scope, v) == redact.ByType {
				f.fetched[v.Name] = true
			}
		}
	}
}

// isSecret reports whether a line of the function, or of one that is inlined in it, handles a secret.
func (f *followed) isSecret(function gobin.InlinedCall, line int) bool {
	if !f.Redact.On() {
		return false
	}
	if f.fetching == nil {
		f.fetching = f.originsIn(f.Func).secret
	}
	if f.fetching[sourceLine{gobin.BaseName(function.Name), line}] {
		return true
	}
	// Only a file that is wanted anyway is asked for.
	if !f.reach.Own(f.Func.Package()) || function.File != f.Func.File && f.syntax[function.File].File == nil {
		return false
	}
	file := f.file(function.File)
	if file.err != nil {
		return f.hasSecret()
	}
	return slices.ContainsFunc(file.Words(line), func(word string) bool {
		if first := rune(word[0]); first != '_' && first < unicode.MaxASCII && !unicode.IsLetter(first) {
			return f.Redact.Label(word[1:]) > redact.None
		}
		return f.fetched[word] || f.Redact.Level(word) > redact.None
	})
}

// tells reports whether a line that handles a secret puts it in the text of an error or a panic.
func (f *followed) tells(function gobin.InlinedCall, line int) bool {
	if f.syntax[function.File].File == nil {
		return false
	}
	t := textTracer{assignments: f.assignmentsIn(function.File), rules: f.Redact, isSecret: func(o original) bool {
		return f.fetched[o.name] || !o.holder && f.Redact.Named(o.name, gobin.Predeclared("string")) != nil
	}}
	return t.source(t.failures[line]...).Secret
}

// hasSecret reports whether the function has one anywhere, for when its lines cannot be read.
func (f *followed) hasSecret() bool {
	if f.secret == nil {
		declarations, _ := f.Binary.Declarations(f.Func) // none in a stripped build
		f.secret = new(slices.ContainsFunc(declarations, func(d gobin.Declaration) bool { return f.Redact.Named(d.Name, d.Type) != nil }))
		for _, fetches := range f.fetching {
			*f.secret = *f.secret || fetches
		}
	}
	return *f.secret
}
