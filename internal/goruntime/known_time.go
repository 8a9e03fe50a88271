package goruntime

import "time"

var timeTypes = []*Known{
	{
		Name:    "time.Time",
		Display: displayTime,
		// A location's table of transitions takes kilobytes, and the zone that it has cached will do.
		Needs: []Need{{Field: "loc", Only: []Need{{Field: "name"}, {Field: "cacheZone"}}}},
	},
	{Name: "time.Location", WhyPartial: "a time's location is copied without its tables; watch it"},
	{Name: "time.Duration", Display: func(c Cursor) string { return time.Duration(c.Int()).String() }},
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
	instant := time.Unix(seconds-secondsTo1970, nanoseconds).UTC()

	// A location caches the zone that was in force when it was loaded. Outside
	// that, the same instant is shown in UTC.
	location := c.Try().Field("loc").Target()
	zone := location.Field("cacheZone").Target()
	name, offset := zone.Field("name").Text(), zone.Field("offset").Int()
	start, end := location.Field("cacheStart").Int(), location.Field("cacheEnd").Int()
	if location.OK() && start <= instant.Unix() && instant.Unix() < end {
		instant = instant.In(time.FixedZone(name, int(offset)))
	}
	return instant.String()
}
