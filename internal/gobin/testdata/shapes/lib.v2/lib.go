// Package lib has a dot in the last element of its path, and another name.
package lib

// Level has named constants.
type Level int8

const (
	Debug Level = iota - 1
	Info
	Warn
)

// Verbose is a package-level variable.
var Verbose = Warn

// Logger has a method.
type Logger struct{ Min Level }

//go:noinline
func (l *Logger) Enabled(at Level) bool { return at >= l.Min && at >= Verbose }
