//go:build linux

package main

import "github.com/borescope/borescope/internal/display"

// A displayFlag reads a file of templates.
type displayFlag struct {
	path      string
	templates *map[string]string
}

func (f *displayFlag) String() string { return f.path }
func (f *displayFlag) Type() string   { return "file" }

func (f *displayFlag) Set(path string) (err error) {
	f.path = path
	*f.templates, err = display.Read(path)
	return err
}
