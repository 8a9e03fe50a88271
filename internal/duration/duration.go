// Package duration reads lengths of time as people type them.
package duration

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// spellings are by the symbol that the library takes. Months and years have no one length.
var spellings = map[string][]string{
	"ns": strings.Fields("nsec nsecs nanosecond nanoseconds"),
	"us": strings.Fields("usec usecs microsecond microseconds"),
	"ms": strings.Fields("msec msecs millis millisecond milliseconds"),
	"s":  strings.Fields("sec secs second seconds"),
	"m":  strings.Fields("min mins minute minutes"),
	"h":  strings.Fields("hr hrs hour hours"),
	"d":  strings.Fields("day days"),
	"w":  strings.Fields("wk wks week weeks"),
}

var (
	// unit is a unit, with the spaces and the words that join it to the numbers around it.
	unit = regexp.MustCompile(` ?\pL+,? ?(?:and )?`)
	form = regexp.MustCompile(`^(?:[\d.]+` + unit.String() + `)+$`)
)

// Parse reads what time.ParseDuration does, and also days, weeks, units that
// are spelled out, capitals and spaces. Its error says what to write instead.
func Parse(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	d, err := str2duration.ParseDuration(unit.ReplaceAllStringFunc(text, symbol))
	if err != nil || !form.MatchString(text) {
		return 0, errors.New("write a number and a unit, such as 90s, 30 min, 1h30m or 7d, up to 292 years")
	}
	return d, nil
}

func symbol(unit string) string {
	name := strings.Fields(strings.ReplaceAll(unit, ",", " "))[0]
	for symbol, names := range spellings {
		if slices.Contains(names, name) {
			return symbol
		}
	}
	return name
}
