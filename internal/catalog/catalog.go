// Package catalog describes a build without its binary: its functions with
// their verdicts, and its files. It resolves the places that people type.
package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/borescope/borescope/probes"
)

// Catalog is one build. It is read-only once made, and then safe for
// concurrent use. Its JSON is compact, and meant for the agent protocol and the store.
type Catalog struct {
	Info
	Files     []string   // sorted, as the compiler recorded them
	Functions []Function // sorted by name

	once  sync.Once
	words *words
}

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
// function is one Function, named without its type arguments.
type Function struct {
	Name        string      `json:"name"`
	File        string      `json:"file"`
	Line        int         `json:"line"`
	Probeable   bool        `json:"probeable"`
	Code        probes.Code `json:"code,omitempty"` // Inlined or UnsafeABI, if it is not probeable
	Reason      string      `json:"reason,omitempty"`
	Suggestions []string    `json:"suggestions,omitempty"`

	// InlinedCalls counts the call sites at which it is inlined.
	InlinedCalls int `json:"inlined_calls,omitempty"`
	// Wrapper marks code that the compiler generated.
	Wrapper bool `json:"wrapper,omitempty"`

	// Instances are a generic function's names in pclntab.
	Instances []string `json:"-"`
}

// Symbols returns the function's names in pclntab. Each may name out-of-line
// code, inlined copies, or both.
func (f *Function) Symbols() []string {
	if len(f.Instances) > 0 {
		return f.Instances
	}
	return []string{f.Name}
}

// Function returns the function with exactly this name, or nil.
func (c *Catalog) Function(name string) *Function {
	i, ok := slices.BinarySearchFunc(c.Functions, name, func(f Function, name string) int {
		return strings.Compare(f.Name, name)
	})
	if !ok {
		return nil
	}
	return &c.Functions[i]
}
