package validate

import (
	"regexp"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

// A name becomes a part of a Prometheus metric's.
var metricName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,99}$`)

func tidyMetric(s *probes.Spec) error {
	m := s.Metric
	if m == nil {
		return nil
	}
	switch m.Name = strings.TrimSpace(m.Name); {
	case m.Name == "":
		return problem.Invalid("metric.name", "a metric needs a name, such as checkout_errors")
	case !metricName.MatchString(m.Name):
		return problem.Invalid("metric.name",
			"metric.name is %.40q; it may have up to 100 letters, digits and underscores, and no digit first", m.Name)
	case len(s.Watch) > 0:
		return problem.Invalid("watch", "a metric probe takes no snapshots, so it has no watches; use metric.value or metric.by")
	case s.Log != "":
		return problem.Invalid("log", "a metric probe takes no snapshots, so it has no log message")
	case s.Limits.FleetRate != 0:
		return problem.Invalid("limits.fleet_rate", "a metric probe counts every hit, at any rate; limits.cpu_budget bounds its cost")
	}
	for _, text := range []*string{&m.Value, &m.By} {
		if strings.TrimSpace(*text) == "" {
			*text = ""
		}
	}
	return nil
}
