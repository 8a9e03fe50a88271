package goruntime

import "time"

var timeTypes = []*Known{
	{
		Name: "time.Time", Layout: []string{"wall", "ext", "loc"}, Free: true, Contents: nothing,
		Copy:    func(c Copier) { c.Field("loc").Follow(copyLocation) },
		Display: displayTime,
	},
	{Name: "time.Location", Fields: only("name")},
	{Name: "time.Duration", Stringer: true, Display: func(c Cursor) string { return time.Duration(c.Int()).String() }},
}

// A time.Time has nanoseconds in the low bits of wall. If the top bit is set,
// the bits between are seconds since 1885. Otherwise ext is seconds since year 1.
const (
	hasMonotonic   = 1 << 63
	nanosecondBits = 30

	secondsTo1885 = 59453308800 // from year 1
	secondsTo1970 = 62135596800
)

func displayTime(c Cursor) string {
	wall := uint64(c.Field("wall").Int())
	seconds := c.Field("ext").Int()
	if wall&hasMonotonic != 0 {
		seconds = secondsTo1885 + int64(wall&^hasMonotonic>>nanosecondBits)
	}
	nanoseconds := int64(wall & (1<<nanosecondBits - 1))
	return inLocation(time.Unix(seconds-secondsTo1970, nanoseconds), c.Field("loc")).String()
}

// A location's table of transitions takes kilobytes. It also caches the zone that was in force when it was loaded.
func copyLocation(c Copier) { c.Field("cacheZone").Follow(Copier.Show) }

// inLocation puts an instant in the zone that a *time.Location has cached or, outside that, in UTC.
func inLocation(instant time.Time, pointer Cursor) time.Time {
	location := pointer.Try().Target()
	zone := location.Field("cacheZone").Target()
	name, offset := zone.Field("name").Text(), zone.Field("offset").Int()
	start, end := location.Field("cacheStart").Int(), location.Field("cacheEnd").Int()
	if location.OK() && start <= instant.Unix() && instant.Unix() < end {
		return instant.In(time.FixedZone(name, int(offset)))
	}
	return instant.UTC()
}
