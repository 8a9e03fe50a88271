package vm

// SeriesLabel is a value of the expression that a metric is split by. The
// program clears it before filling it in, so equal values have equal bytes.
type SeriesLabel struct {
	Capture uint64 // which of the plan's captures has the value's type, from 1; 0 for all values past MaxSeries
	Number  uint64 // the value, or a string's length
	Text    [LabelTextBytes]uint8
}

// Bounds on a metric in one process.
const (
	LabelTextBytes = 64
	MaxSeries      = 100
	Buckets        = 65
)

// Series is what a metric has aggregated for one label.
type Series struct {
	Capture, Number uint64 // as in SeriesLabel
	Text            [LabelTextBytes]uint8

	Count uint64
	// The sum is SumHigh<<32 + SumLow, which no run of hits can overflow.
	SumHigh int64
	SumLow  uint64
	// Bucket 0 counts values up to 0, and bucket n those up to 2^(n-1).
	Buckets [Buckets]uint64
}

// Label returns the label that the series has.
func (s *Series) Label() SeriesLabel { return SeriesLabel{s.Capture, s.Number, s.Text} }
