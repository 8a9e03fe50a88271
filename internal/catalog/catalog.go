// Package catalog describes a build without its binary: its functions with
// their verdicts, and its files. It resolves the places that people type.
package catalog

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/borescope/borescope/internal/goname"
	"github.com/borescope/borescope/probes"
)

// Catalog is one build. It is read-only once made, and then safe for
// concurrent use. Its JSON is compact, and meant for the agent protocol and the store.
type Catalog struct {
	Info
	Files []string // sorted, as the compiler recorded them

	// A large build has 250,000 functions, so they are kept as numbers.
	texts []string // packages, files, reasons and suggested functions
	names string   // the functions' names without their packages, back to back
	rows  []row    // by package, then name
	hints []hint

	searchOnce, filesOnce sync.Once
	keys                  *searchKeys
	byBase                map[string][]string

	ownOnce  sync.Once
	ownFiles map[string]int
}

// row is a function. Its pkg, file and reason are in texts.
type row struct {
	pkg, nameStart, nameEnd uint32
	file, line, calls       uint32
	reason                  uint32 // why it is unsafe, or 0
	hintStart               uint32
	hints, flags            uint8
}

const (
	inlinedOnly = 1 << iota
	wrapper
)

// hint is a suggestion: a file in texts and a line, or a function and 0.
type hint struct{ text, line uint32 }

// Info is what a build says of itself.
type Info struct {
	Build     string `json:"build"` // the executable's SHA-256, in hex
	GoVersion string `json:"go_version"`
	Arch      string `json:"arch"`
	DebugInfo bool   `json:"debug_info"`
	Untested  bool   `json:"untested,omitempty"` // built by a Go newer than any that we know

	MainPackage  string   `json:"main_package,omitempty"` // the import path of package main
	Module       Module   `json:"module,omitzero"`
	Dependencies []Module `json:"dependencies,omitempty"`
	VCS          VCS      `json:"vcs,omitzero"`
}

// Module is a Go module that went into a build.
type Module struct {
	Path    string  `json:"path"`
	Version string  `json:"version,omitempty"`
	Sum     string  `json:"sum,omitempty"`
	Replace *Module `json:"replace,omitempty"`
}

// VCS is the state of the checkout that a build was made from.
type VCS struct {
	System   string `json:"system,omitempty"`
	Revision string `json:"revision,omitempty"`
	Time     string `json:"time,omitempty"`
	Modified bool   `json:"modified,omitempty"`
}

// Function is a function with its verdict. Its JSON is the API's. A generic
// function is one Function, named without type arguments.
type Function struct {
	Name        string      `json:"name"`
	File        string      `json:"file"`
	Line        int         `json:"line"`
	Probeable   bool        `json:"probeable"`
	Code        probes.Code `json:"code,omitempty"` // Inlined or UnsafeABI, if it is not probeable
	Reason      string      `json:"reason,omitempty"`
	Suggestions []string    `json:"suggestions,omitempty"`

	InlinedCalls int  `json:"inlined_calls,omitempty"` // the call sites at which it is inlined
	Wrapper      bool `json:"wrapper,omitempty"`       // the compiler generated it
	Own          bool `json:"own,omitempty"`           // it is in the build's main module
}

// Len returns the number of functions.
func (c *Catalog) Len() int { return len(c.rows) }

// All yields the functions, by package and name.
func (c *Catalog) All() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for i := range c.rows {
			if !yield(c.function(&c.rows[i])) {
				return
			}
		}
	}
}

// Function returns the function with exactly this name, or nil.
func (c *Catalog) Function(name string) *Function {
	if r := c.find(name); r != nil {
		return new(c.function(r))
	}
	return nil
}

func (c *Catalog) find(name string) *row {
	pkg := goname.Qualifier(name)
	rest := name[len(pkg):]
	i, ok := slices.BinarySearchFunc(c.rows, 0, func(r row, _ int) int {
		return cmp.Or(strings.Compare(c.texts[r.pkg], pkg), strings.Compare(c.rest(&r), rest))
	})
	if !ok {
		return nil
	}
	return &c.rows[i]
}

func (c *Catalog) rest(r *row) string { return c.names[r.nameStart:r.nameEnd] }

func (c *Catalog) name(r *row) string { return c.texts[r.pkg] + c.rest(r) }

// Owns reports whether a function, by its full name or its qualifier alone, is in the main module.
func (c *Info) Owns(function string) bool {
	pkg, _ := goname.Split(function)
	return goname.Own(pkg, c.Module.Path)
}

func (c *Catalog) ownFile(file string) bool {
	c.ownOnce.Do(func() { c.ownFiles = c.fileRanks(nil) })
	file, _ = c.ResolveFile(file) // it may be only the end of a path
	return c.ownFiles[file] > 0
}

func (c *Catalog) function(r *row) Function {
	f := Function{
		Name: c.name(r), File: c.texts[r.file], Line: int(r.line),
		InlinedCalls: int(r.calls), Wrapper: r.flags&wrapper != 0, Own: c.Owns(c.texts[r.pkg]),
	}
	for _, h := range c.hints[r.hintStart:][:r.hints] {
		// A caller in a library is most often code that the program never runs.
		switch place := c.texts[h.text]; {
		case h.line == 0 && c.Owns(place):
			f.Suggestions = append(f.Suggestions, place)
		case h.line != 0 && c.ownFile(place):
			f.Suggestions = append(f.Suggestions, c.ShortFile(place)+":"+strconv.Itoa(int(h.line)))
		}
	}
	switch {
	case r.reason != 0:
		if f.Code, f.Reason = probes.UnsafeABI, f.Name+" "+c.texts[r.reason]; len(f.Suggestions) > 0 {
			f.Reason += "; probe a caller, such as " + f.Suggestions[0]
		}
	case r.flags&inlinedOnly != 0:
		f.Code, f.Reason = probes.Inlined, fmt.Sprintf("%s is inlined at all %d of its call sites; ", f.Name, r.calls)
		if r.calls == 1 {
			f.Reason = f.Name + " is inlined at its only call site; "
		}
		if len(f.Suggestions) > 0 {
			f.Reason += "probe " + f.Suggestions[0] + ", or "
		}
		f.Reason += `allow "inlined"`
	default:
		f.Probeable = true
	}
	return f
}
