// Package duration reads lengths of time as people type them.
package duration

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// units are by the unit of Go's that they are a multiple of. Months and years have no one length.
var units = []struct {
	symbol string
	times  int64
	names  []string
}{
	{"ns", 1, strings.Fields("ns nsec nsecs nanosecond nanoseconds")},
	{"us", 1, strings.Fields("us µs μs usec usecs microsecond microseconds")},
	{"ms", 1, strings.Fields("ms msec msecs millis millisecond milliseconds")},
	{"s", 1, strings.Fields("s sec secs second seconds")},
	{"m", 1, strings.Fields("m min mins minute minutes")},
	{"h", 1, strings.Fields("h hr hrs hour hours")},
	{"h", 24, strings.Fields("d day days")},
	{"h", 7 * 24, strings.Fields("w wk wks week weeks")},
}

var (
	term = regexp.MustCompile(`^([\d.]+) ?(\pL+),? ?(?:and )?`)

	errForm = errors.New("write a number and a unit, such as 90s, 30 min, 1h30m or 7d")
	errLong = errors.New("it is over the limit of 292 years")
)

// Parse reads what time.ParseDuration does, and also days, weeks, units that
// are spelled out, capitals and spaces. Its error says what to write instead.
func Parse(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	var sum time.Duration
	for {
		m := term.FindStringSubmatch(text)
		if m == nil {
			return 0, errForm
		}
		d, err := product(m[1], m[2])
		if err != nil {
			return 0, err
		}
		if sum += d; sum < 0 {
			return 0, errLong
		}
		if text = text[len(m[0]):]; text == "" {
			return sum, nil
		}
	}
}

func product(number, name string) (time.Duration, error) {
	for _, unit := range units {
		if d, err := time.ParseDuration(number + unit.symbol); err == nil && slices.Contains(unit.names, name) {
			if int64(d) > math.MaxInt64/unit.times {
				return 0, errLong
			}
			return d * time.Duration(unit.times), nil
		}
	}
	return 0, errForm
}
