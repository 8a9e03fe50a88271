package demo

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/borescope/borescope/internal/demo/shop"
)

// The tutorial names one cause for each symptom, so there must be no other.
func TestEachSymptomHasItsOneCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, random := shop.New(), rand.New(rand.NewPCG(1, 2))
		seen := map[string]int{}
		check := func(symptom string, shows, caused bool, order shop.Request) {
			if shows != caused {
				t.Errorf("%s is %v for %+v", symptom, shows, order)
			}
			if shows {
				seen[symptom]++
			}
		}
		const orders = 2000
		for range orders {
			order, start := nextOrder(random), time.Now()
			bill, err := store.Checkout(&order)
			check("failed", err != nil, order.Customer.Address.Country == "UK", order)
			if err == nil {
				lamp := slices.ContainsFunc(order.Items, func(w shop.Wanted) bool { return w.SKU == "LAMP-02" })
				check("free", bill.Due == 0, order.Coupon == "WELCOME5", order)
				check("slow", time.Since(start) > 150*time.Millisecond, lamp, order)
			}
		}
		for _, symptom := range []string{"failed", "free", "slow"} {
			if n := seen[symptom]; n < orders/12 || n > orders/4 {
				t.Errorf("%d of %d orders are %s: too few to find at once, or too many to believe", n, orders, symptom)
			}
		}
	})
}
