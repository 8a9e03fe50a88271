// Package source finds the Go files that an executable was built from.
//
// The planner proves values from the source, so a file that was edited after
// the build would make it show a wrong one. Nothing here returns a file's text
// unless it has been shown to belong to the build.
package source

// Files is the source of one build.
type Files interface {
	// File returns the text of a file, which the caller must not change. The
	// name is the one in the build's line table. The error is a sentence for
	// the user: why there is no text, and the one command that would help.
	File(name string) ([]byte, error)
}
