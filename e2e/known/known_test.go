// Package known tests known types and the conditions on them against the real
// libraries, in a program that prints what those say of seeded random values.
package known

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

var (
	seed   = flag.Int("seed", 1, "of the random values")
	rounds = flag.Int("rounds", 40, "how many values of each type")

	libraries string // empty for the standard library alone
)

const serviceDir = "testdata/service"

type sourceFiles struct{}

func (sourceFiles) File(name string) ([]byte, error) { return os.ReadFile(name) }

func built(t testing.TB) string {
	t.Helper()
	var options []fixture.Option
	if libraries != "" {
		options = append(options, fixture.Flags("-tags=libraries,"+libraries, "-modfile="+libraries+".mod"))
	}
	return fixture.Build(t, serviceDir, options...)
}

func start(t *testing.T) *direct.Target {
	t.Helper()
	build := direct.Open(t, built(t))
	build.Options.Source = sourceFiles{}
	return build.Start(t)
}

// run sends a command, and decodes each line that it prints.
func run[T any](t *testing.T, target *direct.Target, command string, rounds int) []T {
	t.Helper()
	lines := target.Run(command, *seed, rounds)
	printed := make([]T, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal([]byte(line), &printed[i]); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
	}
	return printed
}

func atEntry(function string) probes.Spec { return probes.Spec{Function: function, At: probes.AtEntry} }

// flat writes a value as the program writes what it wants: by its display, or
// else by its parts, and with no sign of a pointer or an interface.
func flat(v probes.Value) string {
	switch {
	case v.Display != "":
		return v.Display
	case v.Unavailable != nil:
		return "<" + string(v.Unavailable.Code) + ">"
	case v.Nil:
		return "nil"
	case v.Value != nil && v.Kind == "string":
		return fmt.Sprintf("%q", *v.Value)
	case v.Value != nil:
		return *v.Value
	case v.Kind == "ptr" || v.Kind == "interface":
		return flat(v.Children[0])
	}
	var parts []string
	for _, child := range v.Children {
		switch {
		case child.Key != nil:
			parts = append(parts, flat(*child.Key)+":"+flat(child))
		case child.Name != "":
			parts = append(parts, child.Name+":"+flat(child))
		default:
			parts = append(parts, flat(child))
		}
	}
	if v.Truncated {
		parts = append(parts, "…")
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	fixture.Must(t, err)
	return string(text)
}
