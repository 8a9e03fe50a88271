package main

import (
	"errors"
	"fmt"
	"math/rand"
	"strings"
)

type Item struct {
	SKU   string
	Cents int64
}

type Owner struct{ Name string }

type Cart struct {
	owner *Owner
	items []Item
	total int64
}

var errTooMany = errors.New("too many")

//go:noinline
func (c *Cart) Add(item Item, qty int) (int64, error) {
	if qty > 900 {
		return 0, errTooMany
	}
	cost := item.Cents * int64(clamp(qty))

	// a comment
	c.record(item, cost) // before recording
	return c.total, nil  // added
}

//go:noinline
func (c *Cart) record(item Item, cost int64) {
	c.items = append(c.items, item)
	c.total += cost
}

// Add makes that short name ambiguous.
//
//go:noinline
func (o *Owner) Add(suffix string) { o.Name += suffix }

func clamp(n int) int {
	if n < 1 {
		return 1
	}
	return n
}

// addItems returns, for each call of Add: the owner, the total before, the SKU,
// its price, the quantity, the cost and the total after.
func addItems(n int) string {
	c := &Cart{owner: &Owner{}}
	c.owner.Add(fmt.Sprint("owner-", rand.Intn(1000)))
	var calls []string
	for i := 0; i < n; i++ {
		item, qty, before := Item{fmt.Sprint("A-", rand.Int31()), rand.Int63n(10_000)}, 1+rand.Intn(9), c.total
		after, _ := c.Add(item, qty) // the caller
		calls = append(calls, fmt.Sprint(c.owner.Name, " ", before, " ", item.SKU, " ", item.Cents, " ", qty, " ", after-before, " ", after))
	}
	return strings.Join(calls, ",")
}
