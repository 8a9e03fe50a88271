package near

import (
	"math/rand/v2"
	"testing"
)

// slips is the definition of the distance, with no table and no limit.
func slips(a, b string) int {
	if a == "" || b == "" {
		return len(a) + len(b)
	}
	if a[0] == b[0] {
		return slips(a[1:], b[1:])
	}
	least := min(slips(a[1:], b), slips(a, b[1:]), slips(a[1:], b[1:]))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		least = min(least, slips(a[2:], b[2:]))
	}
	return 1 + least
}

func TestDistanceIsTheFewestSlipsUpToItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (w string) {
		for range random.IntN(7) {
			w += string("abc"[random.IntN(3)])
		}
		return w
	}
	for range 20_000 {
		a, b, limit := word(), word(), random.IntN(5)
		if got, want := Distance(a, b, limit), min(slips(a, b), limit+1); got != want {
			t.Fatalf("from %q to %q, up to %d: %d, want %d", a, b, limit, got, want)
		}
	}
}

func TestDistanceAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { Distance("handlecheckout", "handlechekcout", 3) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
