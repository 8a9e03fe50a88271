package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
)

// Limits on a place.
const (
	MaxPatternMatches = 50_000 // functions that one pattern may probe
	MaxPlaceLength    = 4096   // bytes

	maxSuggestions = 10
)

// Resolved is a place in full.
type Resolved struct {
	Function string // a method probe's full name; empty for a pattern or a line
	File     string // as the build spells it; empty for a pattern
	Line     int

	// Functions are those that a method probe or a pattern covers. Under
	// allow "inlined", some may have inlined copies only.
	Functions []Function
	Skipped   []probes.Skipped
	Warnings  []probes.Note
}

func refuse(code probes.Code, field string, suggestions []string, format string, args ...any) *probes.Refusal {
	return &probes.Refusal{Code: code, Field: field, Detail: fmt.Sprintf(format, args...), Suggestions: suggestions}
}

// Resolve finds a probe's place in the build, or says why it cannot be
// probed. Whether a line has code is for the planner to say.
func (c *Catalog) Resolve(spec probes.Spec) (*Resolved, *probes.Refusal) {
	places := slices.DeleteFunc([]string{spec.Function, spec.File, spec.FunctionPattern}, func(s string) bool { return s == "" })
	if spec.On != "" { // an error is born in an inlined function as in any other
		spec.Allow = append(slices.Clip(spec.Allow), probes.Inlined)
	}
	switch refusal := CheckOn(&spec); {
	case refusal != nil:
		return nil, refusal
	case spec.On != "" && len(places) == 0:
		return &Resolved{}, nil
	case len(places) != 1:
		return nil, refuse(probes.Invalid, "", nil, "a probe has one place: function, or file and line, or function_pattern")
	case len(places[0]) > MaxPlaceLength:
		return nil, refuse(probes.Invalid, "", nil, "the place has %d bytes, over the limit of %d", len(places[0]), MaxPlaceLength)
	case spec.File != "":
		return c.resolveLine(spec.File, spec.Line)
	case spec.FunctionPattern != "":
		return c.resolvePattern(&spec)
	}
	r, refusal := c.match(spec.Function)
	if refusal != nil {
		return nil, refusal
	}
	f := c.function(r)
	if !accepts(&spec, &f) {
		return nil, refuse(f.Code, "function", f.Suggestions, "%s", f.Reason)
	}
	resolved := &Resolved{Function: f.Name, File: f.File, Line: f.Line, Functions: []Function{f}}
	if f.InlinedCalls > 0 && !spec.Allows(probes.Inlined) {
		resolved.warn(probes.PartlyInlined,
			`%s is also inlined at %s, whose calls this probe does not see; allow "inlined" to probe those too`,
			f.Name, count(f.InlinedCalls, "call site"))
	}
	if method := strings.NewReplacer("(*", "", ")", "").Replace(f.Name); f.Wrapper && method != f.Name && c.find(method) != nil {
		resolved.warn(probes.WrapperOnly,
			"%s is a wrapper that only calls through an interface or a func value pass; the method itself is %s", f.Name, method)
	}
	return resolved, nil
}

// CheckOn refuses what does not go with a probe's On.
func CheckOn(spec *probes.Spec) *probes.Refusal {
	switch {
	case spec.On == "":
	case spec.On != probes.OnError && spec.On != probes.OnPanic:
		return refuse(probes.Invalid, "on", nil, `on is %.40q; it must be "error" or "panic"`, spec.On)
	case spec.On == probes.OnPanic && spec.Function+spec.File+spec.FunctionPattern != "":
		return refuse(probes.Invalid, "on", nil,
			"a probe on panics sees the whole process, and takes no place; for one function's, use the condition panicked()")
	case spec.File != "" || spec.Line != 0:
		return refuse(probes.Invalid, "on", nil, "a probe on errors takes a function, a pattern or no place, and not a line")
	case spec.Record != nil:
		return refuse(probes.Invalid, "record", nil,
			"a probe on %ss cannot record; record a function with the condition failed() or panicked()", spec.On)
	case spec.At != "":
		return refuse(probes.Invalid, "at", nil, "at is for method probes, and not for one on %ss", spec.On)
	}
	return nil
}

func accepts(spec *probes.Spec, f *Function) bool {
	return f.Probeable || f.Code == probes.Inlined && spec.Allows(probes.Inlined)
}

func (r *Resolved) warn(code probes.Code, format string, args ...any) {
	r.Warnings = append(r.Warnings, probes.Note{Code: code, Reason: fmt.Sprintf(format, args...)})
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *Catalog) resolveLine(typed string, line int) (*Resolved, *probes.Refusal) {
	if line < 1 {
		return nil, refuse(probes.Invalid, "line", nil, "a probe on a file needs a line, from 1")
	}
	file, refusal := c.ResolveFile(typed)
	if refusal != nil {
		if refusal.Code == probes.Ambiguous || refusal.Code == probes.NotFound {
			for i := range refusal.Suggestions {
				refusal.Suggestions[i] += fmt.Sprintf(":%d", line)
			}
		}
		return nil, refusal
	}
	resolved := &Resolved{File: file, Line: line}
	if parts := elements(trim(typed)); len(parts) > 1 && likeness(parts, elements(file))/2 == 1 {
		if c.loadsPlugins() { // each of which has a main.go of its own
			return nil, refuse(probes.NotFound, "file", nil, "the build has no %s in that folder, only %s%s", parts[0], file, pluginsUnread)
		}
		resolved.warn(probes.OtherFolder,
			"the build has no %s in that folder; the probe is on its only file of that name, %s", parts[0], file)
	}
	var around *row // of the unsafe functions, the last that starts by this line
	for i := range c.rows {
		switch r := &c.rows[i]; {
		case c.texts[r.file] != file:
		case r.reason == 0:
			return resolved, nil
		case int(r.line) <= line && (around == nil || r.line > around.line):
			around = r
		}
	}
	if around != nil {
		f := c.function(around)
		return nil, refuse(f.Code, "file", f.Suggestions, "%s:%d cannot be probed: %s", c.ShortFile(file), line, f.Reason)
	}
	return resolved, nil
}

func (c *Catalog) resolvePattern(spec *probes.Spec) (*Resolved, *probes.Refusal) {
	const field = "function_pattern"
	pattern, err := regexp.Compile(spec.FunctionPattern)
	if err != nil {
		return nil, refuse(probes.Invalid, field, nil, "function_pattern is not an RE2 pattern: %v", err)
	}
	resolved := &Resolved{}
	var name []byte
	partly := 0
	for i := range c.rows {
		r := &c.rows[i]
		if name = append(append(name[:0], c.texts[r.pkg]...), c.rest(r)...); !pattern.Match(name) {
			continue
		}
		f := c.function(r)
		switch {
		case !accepts(spec, &f):
			resolved.Skipped = append(resolved.Skipped, probes.Skipped{Function: f.Name, Code: f.Code, Reason: f.Reason})
			continue
		case len(resolved.Functions) == MaxPatternMatches:
			return nil, refuse(probes.Invalid, field, nil,
				"the pattern matches over %d functions, which is the limit; narrow it", MaxPatternMatches)
		case f.InlinedCalls > 0 && !spec.Allows(probes.Inlined):
			partly++
		}
		resolved.Functions = append(resolved.Functions, f)
	}
	switch {
	case len(resolved.Functions) > 0:
		if partly > 0 {
			resolved.warn(probes.PartlyInlined,
				`the pattern matches %s with inlined copies too, whose calls this probe does not see; allow "inlined" to probe those`,
				count(partly, "function"))
		}
		return resolved, nil
	case len(resolved.Skipped) > 0:
		f := c.Function(resolved.Skipped[0].Function)
		return nil, refuse(f.Code, field, f.Suggestions, "the pattern matches %s, and none can be probed: %s",
			count(len(resolved.Skipped), "function"), f.Reason)
	}
	words := strings.FieldsFunc(spec.FunctionPattern, func(c rune) bool { return strings.ContainsRune(`\^$.*+?()[]{}|`, c) })
	return nil, refuse(probes.NotFound, field, c.meant(strings.Join(words, ".")),
		`no function matches the pattern %s; it is matched against full names, such as main.(*Cart).Add, in which ( * ) need a \%s`,
		spec.FunctionPattern, c.unreadNote())
}
