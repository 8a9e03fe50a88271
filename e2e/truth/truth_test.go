// Package truth holds line probes to the source. The optimised build of a
// program runs under probes, and what they count and show is compared with what
// a copy of the source says of itself: see e2e/internal/oracle.
package truth

import (
	"flag"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/e2e/internal/oracle"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

var (
	full    = flag.Bool("full", false, "probe all the packages of both sets, and not a few of the tuned")
	only    = flag.String("only", "", "a pattern that a function's full name, or a line as file:number, must match")
	sources = flag.String("sources", "with,without", "the kinds of source to try")
	every   = flag.Int("every", 1, "probe one line in so many")
	program = flag.String("program", "", "the folder of a program to judge; it works once for each line of input and prints \"done\"")
	repeats = flag.Int("repeats", 3, "how many runs of the copy must agree")
)

// The analysis is tuned on the first set, and the second only checks it. Half of each is the standard library's.
var (
	tuned = []string{
		"net/url", "encoding/csv", "text/tabwriter", "regexp/syntax", "encoding/json", "archive/tar",
		"github.com/BurntSushi/toml", "github.com/dustin/go-humanize", "github.com/go-chi/chi/v5", "github.com/spf13/pflag",
		"go.yaml.in/yaml/v3", "golang.org/x/mod/modfile",
	}
	unseen = []string{
		"net/mail", "encoding/xml", "go/doc/comment", "encoding/asn1", "archive/zip", "image/png",
		"github.com/fatih/structtag", "github.com/gobwas/glob/syntax/lexer", "github.com/hashicorp/go-version",
		"github.com/hashicorp/hcl/hcl/parser", "github.com/hexops/gotextdiff/myers", "github.com/pelletier/go-toml/v2", "gopkg.in/ini.v1",
	}
)

// inCI is the part of the tuned set that every run of the tests probes.
const inCI = `encoding/csv|go-humanize|go-chi`

// A subject is a program, and the truth about it.
type subject struct {
	*direct.Build
	*oracle.Program
	truth *oracle.Truth

	greets    bool  // it prints "done" when it has started
	lines     []int // those to probe
	functions []int
}

// open builds a program and its copy. The packages are those to judge, or none for the main one.
func open(t *testing.T, dir string, packages []string, pattern string) *subject {
	dir, err := filepath.Abs(dir)
	fixture.Must(t, err)
	executable := fixture.Build(t, dir)
	s := &subject{greets: true}
	s.Program, err = oracle.Copy(dir, executable, packages)
	fixture.Must(t, err)
	s.Build = direct.Open(t, executable)
	s.Options.Redact = new(redact.Rules)
	s.truth, err = s.Run("\n", *repeats)
	fixture.Must(t, err)

	wanted, err := regexp.Compile(pattern)
	fixture.Must(t, err)
	// A line that never runs must have no hits, so every line of a function that ran is probed.
	ran := map[string]bool{}
	for i, line := range s.Lines {
		if s.truth.Runs[i] > 0 && (line.Package == "main") == (packages == nil) {
			ran[line.Declaration] = true
		}
	}
	chosen := func(declaration string, place oracle.Place) bool {
		return ran[declaration] && (wanted.MatchString(declaration) || *only != "" && wanted.MatchString(place.String()))
	}
	for i, line := range s.Lines {
		if i%*every == 0 && chosen(line.Declaration, line.Place) {
			s.lines = append(s.lines, i)
		}
	}
	for i, fn := range s.Functions {
		if i%*every == 0 && chosen(fn.Declaration, fn.Place) {
			s.functions = append(s.functions, i)
		}
	}
	return s
}

func needsNewGo(t *testing.T) {
	if fixture.GoMinor() < 26 {
		t.Skip("the packages need a newer Go")
	}
}

func testPackages(t *testing.T, set string, packages []string, pattern string) {
	needsNewGo(t)
	r := newReport(t, set)
	r.measure(t, open(t, "testdata/"+set, packages, pattern))
}

func TestTunedPackages(t *testing.T) {
	if *full || *only != "" {
		testPackages(t, "tuned", tuned, *only)
	} else {
		testPackages(t, "tuned", tuned, inCI)
	}
}

func TestUnseenPackages(t *testing.T) {
	if !*full {
		t.Skip("`make truth` runs it")
	}
	testPackages(t, "unseen", unseen, *only)
}

func TestTraps(t *testing.T) {
	if *program == "" {
		newReport(t, "traps").measure(t, open(t, "testdata/traps", nil, *only))
		return
	}
	s := open(t, *program, nil, *only)
	s.greets = false
	newReport(t, filepath.Base(*program)).measure(t, s)
}

func TestTrapsInOtherBuilds(t *testing.T) {
	for _, variant := range []string{"noopt", "race"} {
		t.Run(variant, func(t *testing.T) {
			t.Setenv(fixture.VariantEnv, variant)
			newReport(t, "traps-"+variant).measure(t, open(t, "testdata/traps", nil, *only))
		})
	}
}

// The copy is the judge of everything else, so a few of its answers are worked out here.
func TestTheCopySaysWhatTheSourceDoes(t *testing.T) {
	s := open(t, "testdata/traps", nil, "")
	for marker, want := range map[string]string{
		"a new maximum": "2: [most=0 n=3] [most=3(0) n=7]",
		"copying":       "4: [from=2 i=2 to=6] [from=2 i=3(2) to=6] [from=2 i=4(2) to=6] [from=2 i=5(2) to=6]",
		"entered again": "3: [attempts=4] [attempts=3(4)] [attempts=1(4)]",
		"shadowed":      "1: [v=1]",
	} {
		number := fixture.Line(t, "testdata/traps/traps.go", marker)
		i := slices.IndexFunc(s.Lines, func(l oracle.Line) bool { return l.Line == number && filepath.Base(l.File) == "traps.go" })
		got := fmt.Sprint(s.truth.Runs[i], ":")
		for _, run := range s.truth.Seen[i] {
			var numbers []string
			for n, v := range run {
				now, initial := s.truth.Nodes[v.Now], s.truth.Nodes[v.Initial]
				if now.Kind != reflect.Int {
					continue
				}
				text := s.Lines[i].Variables[n].Name + "=" + now.Text
				if v.Initial != v.Now {
					text += "(" + initial.Text + ")"
				}
				numbers = append(numbers, text)
			}
			slices.Sort(numbers)
			got += fmt.Sprint(" ", numbers)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", marker, got, want)
		}
	}
}
