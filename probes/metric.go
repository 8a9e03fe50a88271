package probes

// Metric makes a probe aggregate its hits in the kernel, and take no snapshots.
type Metric struct {
	Name string `json:"name"`
	// Value is an integer expression or duration(), of which a histogram is
	// kept. Without it, hits are only counted.
	Value string `json:"value,omitempty"`
	// By is an expression with a series for each of its values.
	By string `json:"by,omitempty"`
}

// MaxSeries is how many values of Metric.By one process tells apart.
const MaxSeries = 100

// Series is the hits that had one value of Metric.By.
type Series struct {
	By    string  `json:"by"`
	Other bool    `json:"other,omitempty"` // the values past MaxSeries, together
	Count uint64  `json:"count"`
	Sum   float64 `json:"sum"` // durations are in nanoseconds
	// Buckets are those with hits, ascending, and not cumulative.
	Buckets []Bucket `json:"buckets,omitempty"`
}

// Bucket counts the values up to a power of two and above the one before. The
// bucket up to 0 has all that are not positive.
type Bucket struct {
	UpTo  float64 `json:"up_to"`
	Count uint64  `json:"count"`
}
