// Package source finds the Go files that an executable was built from.
//
// The planner proves values from the source, so a file that was edited after
// the build would make it show a wrong one. An executable has no checksums of
// its files, so each kind of file has a proof of its own:
//
//   - a dependency's, by the h1 sum of its module (released.go)
//   - the standard library's, by the toolchain's version (released.go)
//   - a committed one, by the revision of a build with no changes on top (git.go)
//   - any other, only where the executable and the go command's cache are at
//     hand: by its age (age.go), or by working out the build ID again (rebuild.go)
//
// A binary is untrusted and can name any path. So a name is looked up inside a
// root, such as a folder that the operator gave, or else must have a proof.
package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
)

// Files is the source of one build.
type Files interface {
	// File returns the text of a file, which the caller must not change. The
	// name is the one in the build's line table. The error is a sentence for
	// the user: why there is no text, and the one command that would help.
	File(name string) ([]byte, error)
}

// Func is Files as a function.
type Func func(name string) ([]byte, error)

// File calls f.
func (f Func) File(name string) ([]byte, error) { return f(name) }

// The limits of a file that the planner reads.
const (
	MaxFile    = 4 << 20
	MaxNesting = 2000 // of its syntax, where each operand of a long sum is a level
)

// CheckSize is the part of Check that takes no time.
func CheckSize(name string, text []byte) error {
	if len(text) > MaxFile {
		return fmt.Errorf("the source of %s is not used, as it is over %d MiB", path.Base(name), MaxFile>>20)
	}
	return nil
}

// Check refuses a file that is past the limits. Other faults of syntax are the planner's to find.
func Check(name string, text []byte) error {
	if err := CheckSize(name, text); err != nil {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	tooDeep := err != nil && strings.Contains(err.Error(), "exceeded max nesting depth")
	ast.PreorderStack(file, nil, func(_ ast.Node, above []ast.Node) bool {
		tooDeep = tooDeep || len(above) > MaxNesting
		return !tooDeep
	})
	if tooDeep {
		return fmt.Errorf("the source of %s is not used, as it nests over %d levels deep", path.Base(name), MaxNesting)
	}
	return nil
}
