package record

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// The kernel's bound is the one that users are told.
var _ = [1]struct{}{}[vm.MaxSeries-probes.MaxSeries]

// Series decodes a metric's series. Labels that read the same are merged, as
// two are when redaction hides where they differ.
func (d *Decoder) Series(raw []vm.Series) []probes.Series {
	var list []probes.Series
	var sums []vm.Series
	for _, r := range raw {
		if r.Count == 0 || r.Capture > uint64(len(d.schema.Captures)) {
			continue
		}
		s := probes.Series{Other: r.Capture == 0}
		if !s.Other {
			s.By = d.label(r.Label())
		}
		i := slices.IndexFunc(list, func(o probes.Series) bool { return o.By == s.By && o.Other == s.Other })
		if i < 0 {
			i, list, sums = len(list), append(list, s), append(sums, vm.Series{})
		}
		list[i].Count += r.Count
		list[i].Sum += float64(r.SumHigh+int64(r.SumLow>>32))*(1<<32) + float64(uint32(r.SumLow))
		for n, count := range r.Buckets {
			sums[i].Buckets[n] += count
		}
	}
	for i := range list {
		for n, count := range sums[i].Buckets {
			if count > 0 {
				list[i].Buckets = append(list[i].Buckets, probes.Bucket{UpTo: math.Floor(math.Ldexp(1, n-1)), Count: count})
			}
		}
	}
	return list
}

func (d *Decoder) label(l vm.SeriesLabel) string {
	root := &d.schema.Captures[l.Capture-1].Roots[0]
	t := root.Type
	switch {
	case t == nil:
		return ""
	case t.Kind == reflect.Bool:
		return strconv.FormatBool(l.Number != 0)
	case t.Kind != reflect.String:
		number := tree{record: &record{schema: d.schema}, budget: snapshotBytes}
		return brief(number.value(object{t: t, bytes: le.AppendUint64(nil, l.Number)}, 0))
	}
	text, cut := l.Text[:min(l.Number, vm.LabelTextBytes)], l.Number > vm.LabelTextBytes
	if !cut {
		return d.schema.Redact.Head(strings.ToValidUTF8(string(text), "\ufffd"), root.Clipped)
	}
	return d.schema.Redact.Head(strings.ToValidUTF8(string(wholeRunes(text)), "\ufffd"), true) + "…"
}
