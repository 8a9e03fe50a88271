package look_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

func (s *subject) eval(expressions ...string) ([]probes.Value, error) {
	values, _, err := s.open().Eval(expressions, probes.DefaultLimits())
	return values, err
}

func TestEvalGivesPresentValues(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"default", "pie"} {
		t.Run(variant, func(t *testing.T) {
			s := parked(t, variant)
			values, err := s.eval("settings", "len(queue)", `prices["jam"] + settings.Retries`, "os.Args[0]", "os.Args[5]")
			must(t, err)
			got := []string{
				text(find(values, "settings", "Region")), text(find(values, "settings", "Password")),
				text(&values[1]), text(&values[2]), text(&values[3]), text(&values[4]),
			}
			if want := "eu <redacted> 2 413 " + s.cmd.Path + " <unreadable>"; strings.Join(got, " ") != want {
				t.Errorf("got %q, and want %s", got, want)
			}
		})
	}
}

func TestEvalSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	s, stripped := parked(t, "default"), parked(t, "stripped+pie")
	s.options.Plan.Redact = redact.New(nil, []string{"os"})
	for _, c := range []struct {
		in         *subject
		expression string
		code       probes.Code
		detail     string
	}{
		{s, "setings", probes.BadExpression, "did you mean settings?"},
		{s, "queue +", probes.BadExpression, "column"},
		{s, "failed()", probes.BadExpression, "probe"},
		{s, `settings.Password == "guess"`, probes.Redacted, "redacted"},
		{s, "os.Args", probes.Redacted, "redacted"},
		{stripped, "settings", probes.NoDebugInfo, "upload-debug"},
	} {
		_, err := c.in.eval("1", c.expression)
		r, ok := errors.AsType[*probes.Refusal](err)
		if !ok || r.Code != c.code || r.Field != "expressions[1]" || !strings.Contains(r.Detail, c.detail) {
			t.Errorf("%s: got %#v", c.expression, err)
		}
	}
}

func TestALookEndsWithItsProcessOrItsBudget(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	spent := errors.New("spent")
	s.options.Pace = func() error { return spent }
	if _, err := s.open().Goroutines(&probes.GoroutinesRequest{}); !errors.Is(err, spent) {
		t.Errorf("with no budget: %v", err)
	}
	s.options.Pace = nil
	p := s.open()
	s.stop()
	if _, err := p.Goroutines(&probes.GoroutinesRequest{}); err == nil || !strings.Contains(err.Error(), "ended") {
		t.Errorf("goroutines: %v", err)
	}
	if _, _, err := p.Eval([]string{"settings"}, probes.DefaultLimits()); err == nil || !strings.Contains(err.Error(), "ended") {
		t.Errorf("eval: %v", err)
	}
}
