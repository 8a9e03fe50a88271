package vm

import (
	"math"
	"math/bits"
	"slices"
)

// Series returns what a metric has aggregated: the series of the labels past
// MaxSeries, if there were any, and then the others in the order they were met.
func (in *Instance) Series() []Series {
	return slices.DeleteFunc(slices.Clone(in.series), func(s Series) bool { return s.Count == 0 })
}

// observe says whether the hit was counted.
func (m *Machine) observe(labelAt uint64, hasValue bool, value int64) bool {
	if labelAt > MemoryEnd {
		return false
	}
	bytes := m.scratch[labelAt:]
	s := m.instance.seriesOf(SeriesLabel{
		Capture: le.Uint64(bytes),
		Number:  le.Uint64(bytes[wordBytes:]),
		Text:    [LabelTextBytes]uint8(bytes[2*wordBytes:]),
	})
	s.Count++
	if hasValue {
		s.add(value)
	}
	return true
}

func (in *Instance) seriesOf(label SeriesLabel) *Series {
	const other = 0
	if in.series == nil {
		in.series = []Series{other: {}}
	}
	number, known := in.byLabel[label]
	if known {
		return &in.series[number]
	}
	number = len(in.series)
	if number > MaxSeries {
		return &in.series[other]
	}
	in.byLabel[label] = number
	in.series = append(in.series, Series{Capture: label.Capture, Number: label.Number, Text: label.Text})
	return &in.series[number]
}

func (s *Series) add(value int64) {
	bucket := 0
	if value > 0 {
		bucket = 1 + bits.Len64(uint64(value-1))
	}
	s.Buckets[bucket]++

	// The low half carries into the high once in billions of hits, well before it could overflow.
	const carryAt = 1 << 62
	if s.SumLow >= carryAt {
		s.SumHigh += int64(s.SumLow >> 32)
		s.SumLow &= math.MaxUint32
	}
	s.SumLow += uint64(uint32(value))
	s.SumHigh += value >> 32
}
