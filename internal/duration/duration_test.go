package duration

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"1d": "24h", "7D": "168h", "30 min": "30m", "1H": "1h", " 2 Hours\r\n": "2h", "1.5 days": "36h", "2\u00a0weeks": "336h",
		"1d12h": "36h", "1h 5m": "65m", "1 hour, 2 mins and 3 secs": "1h2m3s", "250 µs": "250us", "0": "0s", "-1s": "-1s",
	} {
		if got, err := Parse(text); err != nil || got != must(t, want) {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "h", "soon", "1 5m", "1,5h", "1h30", "1.2.3s", "1 month", "1y", "1h -5m", "1h ago", "1 m s", "999999d", "15000w 15000w"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}

func must(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAnyDurationIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		d := time.Duration(random.Int64() >> random.IntN(63))
		text := fmt.Sprintf("%d Days %d min %dNS", d/(24*time.Hour), d%(24*time.Hour)/time.Minute, d%time.Minute)
		if got, err := Parse(text); got != d || err != nil {
			t.Fatalf("%q is %v, %v; want %v", text, got, err, d)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1 day, 2.5h")
	f.Add("-1h3m")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		if want, notGo := time.ParseDuration(text); notGo == nil && (got != want || err != nil) {
			t.Errorf("%q is %v, %v; Go reads %v", text, got, err, want)
		}
	})
}
