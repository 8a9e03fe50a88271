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
	eachVariant(t, func(t *testing.T, s *subject) {
		values, err := s.eval("settings", "len(queue)", `prices["jam"] + settings.Retries`, "os.Args[0]", "os.Args[5]")
		if !s.bin.HasDWARF() {
			if r, ok := errors.AsType[*probes.Refusal](err); !ok || r.Code != probes.NoDebugInfo {
				t.Errorf("a stripped build gives %v", err)
			}
			return
		}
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

func TestEvalSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	s := parked(t, "default")
	s.options.Plan.Redact = redact.New(nil, []string{"os"})
	for _, c := range []struct {
		expression string
		code       probes.Code
		detail     string
	}{
		{"setings", probes.BadExpression, "did you mean settings?"},
		{"queue +", probes.BadExpression, "column"},
		{"failed()", probes.BadExpression, "probe"},
		{`settings.Password == "guess"`, probes.Redacted, "redacted"},
		{"os.Args", probes.Redacted, "redacted"},
	} {
		_, err := s.eval("1", c.expression)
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
