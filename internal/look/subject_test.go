package look_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/look"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// A subject is a child of the test, which needs no root to read it.
type subject struct {
	t       *testing.T
	bin     *gobin.Binary
	cmd     *exec.Cmd
	in      io.Writer
	out     *bufio.Scanner
	printed string // as it started
	options look.Options
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, name string, options ...fixture.Option) *subject {
	t.Helper()
	path := fixture.Build(t, "testdata/"+name, options...)
	if os.Getenv(fixture.BuildOnlyEnv) != "" {
		t.Skip("only building")
	}
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	s := &subject{t: t, cmd: exec.Command(path), options: look.Options{Plan: plan.Options{Redact: redact.New(nil, nil), Source: source.Func(os.ReadFile)}}}
	s.bin, err = gobin.Open(file, gobin.Options{})
	must(t, err)
	t.Cleanup(func() { _ = s.bin.Close() })

	s.cmd.Stderr = os.Stderr
	s.in, err = s.cmd.StdinPipe()
	must(t, err)
	out, err := s.cmd.StdoutPipe()
	must(t, err)
	must(t, s.cmd.Start())
	t.Cleanup(s.stop)
	s.out = bufio.NewScanner(out)
	s.printed = s.answer()
	return s
}

func (s *subject) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

func (s *subject) answer() string {
	s.t.Helper()
	var text strings.Builder
	for s.out.Scan() {
		if s.out.Text() == "end" {
			return text.String()
		}
		text.WriteString(s.out.Text() + "\n")
	}
	s.t.Fatalf("the program ended after %q", &text)
	return ""
}

func (s *subject) tell(command string) string {
	s.t.Helper()
	_, err := fmt.Fprintln(s.in, command)
	must(s.t, err)
	return s.answer()
}

func (s *subject) open() *look.Process {
	s.t.Helper()
	p, err := look.Open(s.cmd.Process.Pid, s.bin, s.options)
	must(s.t, err)
	return p
}

func (s *subject) goroutines(pattern string, examples int) *probes.Goroutines {
	s.t.Helper()
	req := probes.GoroutinesRequest{FunctionPattern: pattern, Examples: examples, Limits: probes.DefaultLimits()}
	answer, err := s.open().Goroutines(&req)
	must(s.t, err)
	sum := answer.Unmatched + answer.Moved + answer.Omitted
	for _, g := range answer.Items {
		sum += g.Count
	}
	if sum != answer.Total {
		s.t.Errorf("the counts add up to %d: %+v", sum, answer.GoroutineCounts)
	}
	return answer
}

// groupIn returns the one group that has a function on its stack and is in a state.
func groupIn(t *testing.T, answer *probes.Goroutines, function, state string) probes.GoroutineGroup {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(answer.Items), func(g probes.GoroutineGroup) bool {
		return g.State != state || !slices.ContainsFunc(g.Stack, func(f probes.Frame) bool { return f.Function == function })
	})
	if len(found) != 1 {
		t.Fatalf("%d groups are in %s and %q: %+v", len(found), function, state, found)
	}
	return found[0]
}

// find returns the value at a path of names, looking through pointers, or nil.
func find(values []probes.Value, path ...string) *probes.Value {
	for len(values) == 1 && values[0].Name == "" {
		values = values[0].Children
	}
	i := slices.IndexFunc(values, func(v probes.Value) bool { return v.Name == path[0] })
	switch {
	case i < 0:
		return nil
	case len(path) == 1:
		return &values[i]
	}
	return find(values[i].Children, path[1:]...)
}

// text returns a value's text, or the code of why it has none.
func text(v *probes.Value) string {
	switch {
	case v == nil:
		return "<absent>"
	case v.Value != nil:
		return *v.Value
	case v.Unavailable != nil:
		return "<" + string(v.Unavailable.Code) + ">"
	}
	return "<" + v.Kind + ">"
}
