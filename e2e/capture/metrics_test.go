package capture

import (
	"fmt"
	"slices"
	"testing"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

func series(p *direct.Probe) (lines []string) {
	for _, s := range p.Aggregated() {
		lines = append(lines, fmt.Sprint(s))
	}
	return lines
}

func TestMetricsAggregateInTheKernel(t *testing.T) {
	target := zoo(t)
	metric := func(when, value, by string) *direct.Probe {
		return target.Attach(probes.Spec{Function: "main.halve", When: when, Metric: &probes.Metric{Value: value, By: by}})
	}
	count, histogram := metric("n > 2", "", ""), metric("", "n - 2", "failed()")
	byText, timed := metric("n < 2", "result(0) + 1<<40", "label"), metric("", "duration()", "")
	target.Run("halve")
	same(t, series(count), []string{"{ false 7 0 []}"})
	same(t, series(histogram), []string{"{false false 5 10 [{0 2} {2 1} {4 1} {8 1}]}", "{true false 5 15 [{0 1} {1 1} {4 1} {8 2}]}"})
	same(t, series(byText), []string{"{n0 false 1 1.099511627776e+12 [{1.099511627776e+12 1}]}", "{n1 false 1 1.099511627776e+12 [{1.099511627776e+12 1}]}"})
	if s := timed.Aggregated(); !timed.Plan.Duration || s[0].Count != 10 || s[0].Sum <= 0 || len(timed.Snapshots) != 0 {
		t.Errorf("%+v", s)
	}
	settled(t, target, count, bpf.Counters{Hits: 10, Filtered: 3, Captured: 7})
}

func TestMetricHasBoundedSeries(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.descend", Metric: &probes.Metric{By: "n"}})
	target.Run("descend")
	p.Close()
	all, total := p.Aggregated(), uint64(0)
	for _, s := range all {
		total += s.Count
	}
	if other := slices.ContainsFunc(all, func(s probes.Series) bool { return s.Other }); !other || len(all) > probes.MaxSeries+1 || total != 8*201 {
		t.Errorf("%d hits in %d series; other: %t", total, len(all), other)
	}
	if u := target.Runtime.Usage(); u != (bpf.Usage{}) {
		t.Errorf("the kernel still holds %+v", u)
	}
}
