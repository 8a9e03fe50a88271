package look

import (
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gather"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// Each goroutine may have a set of labels of its own. Past maxLabelSets, a group gets only its first few read.
const (
	maxLabelSets      = 10_000
	labelSetsPerGroup = 8
	maxDistinctLabels = 20_000 // in all groups
)

type label struct{ key, value string }

type labelled struct {
	*sighting
	group *group
}

type labelReader struct {
	limits   probes.Limits
	program  *plan.Outside // nil until it is needed, and if it cannot be made
	compiled bool
	decoded  int
	distinct int
	waiting  []labelled // of the batch at hand
}

// countLabels reads the labels of the goroutines that have just been added. A set never
// changes, but it may be freed once its goroutine goes on, so only those that stay count.
func (c *census) countLabels() {
	list := c.labels.waiting
	c.labels.waiting = list[:0]
	sets := map[uint64][]label{}
	var read []*sighting
	for _, l := range list {
		affordable := c.labels.decoded < maxLabelSets || l.group.labelSets < labelSetsPerGroup
		if _, known := sets[l.g.Labels]; !known && affordable && !l.g.Running() {
			c.labels.decoded++
			l.group.labelSets++
			if set, ok := c.readLabels(l.g.Labels); ok {
				sets[l.g.Labels] = set
			}
		}
		if _, known := sets[l.g.Labels]; known {
			read = append(read, l.sighting)
		}
	}
	c.stayed(read...)
	for _, l := range list {
		set, known := sets[l.g.Labels]
		if !known || l.spoiled {
			l.group.LabelsTruncated = true
			continue
		}
		if l.group.labels == nil {
			l.group.labels = map[label]int{}
		}
		for _, one := range set {
			if l.group.labels[one] == 0 {
				if c.labels.distinct == maxDistinctLabels {
					l.group.LabelsTruncated = true
					continue
				}
				c.labels.distinct++
			}
			l.group.labels[one]++
		}
	}
}

// readLabels decodes a set as any other value, so that it is redacted like one.
func (c *census) readLabels(addr uint64) ([]label, bool) {
	r := &c.labels
	if !r.compiled {
		r.compiled = true
		if t, err := c.bin.LookupType(goruntime.LabelsType); err == nil {
			limits := probes.DefaultLimits()
			limits.String = min(limits.String, r.limits.String)
			r.program, _ = plan.Value(c.bin, t, limits, c.options.Plan) // nil with an error
		}
	}
	if r.program == nil {
		return nil, false
	}
	data, err := c.run(r.program, addr, c.memory)
	if err != nil {
		return nil, false
	}
	values, err := decode(r.program, data, frameAdvice)
	if err != nil {
		return nil, false
	}
	set := values[0]
	for set.Kind == reflect.Struct.String() && len(set.Children) == 1 {
		set = set.Children[0]
	}
	var labels []label
	for _, entry := range set.Children {
		switch {
		case entry.Key != nil:
			labels = append(labels, label{labelText(entry.Key), labelText(&entry)})
		case len(entry.Children) == 2:
			labels = append(labels, label{labelText(&entry.Children[0]), labelText(&entry.Children[1])})
		}
	}
	return labels, set.Unavailable == nil
}

func labelText(v *probes.Value) string {
	switch {
	case v.Value != nil && v.Truncated:
		return *v.Value + "…"
	case v.Value != nil:
		return *v.Value
	case v.Base64 != "":
		return "[base64 " + v.Base64 + "]"
	case v.Unavailable == nil:
		return ""
	case v.Unavailable.Code == probes.Redacted:
		return redact.Mark
	}
	return "[" + strings.ReplaceAll(string(v.Unavailable.Code), "_", " ") + "]"
}

func (g *group) describeLabels() {
	for l, count := range g.labels {
		g.Labels = append(g.Labels, probes.LabelCount{Key: l.key, Value: l.value, Count: count})
	}
	gather.TrimLabels(&g.GoroutineGroup)
}
