package shop

import "fmt"

// maxQty is the most of one product that an order may hold.
const maxQty = 20

// Cart is what one customer is about to buy.
type Cart struct {
	owner *Customer
	items []Item
}

// Item is a line of a cart.
type Item struct {
	Product *Product
	Qty     int
}

// Add puts qty of a product in the cart.
func (c *Cart) Add(item *Product, qty int) error {
	if qty < 1 || qty > maxQty {
		return fmt.Errorf("cannot sell %d of %s to %s", qty, item.SKU, c.owner.Name)
	}
	for i := range c.items {
		if line := &c.items[i]; line.Product == item {
			line.Qty = clamp(line.Qty+qty, 1, maxQty)
			return nil
		}
	}
	c.items = append(c.items, Item{Product: item, Qty: qty})
	return nil
}

// Total prices the cart, less its coupon.
func (c *Cart) Total(coupon *Coupon) Bill {
	subtotal := 0
	for _, line := range c.items {
		subtotal += line.Product.Price * line.Qty
	}
	discount := coupon.Discount(subtotal)

	// A voucher may be worth more than the goods, and we never pay out.
	due := clamp(subtotal-discount, 0, subtotal)

	return Bill{
		Summary: fmt.Sprintf("%d lines, %s", len(c.items), coupon.Code),
		Goods:   subtotal,
		Saved:   min(discount, subtotal),
		Due:     due,
	}
}

// Grams is the weight of the cart's parcel.
func (c *Cart) Grams() int {
	grams := 0
	for _, line := range c.items {
		grams += line.Product.Grams * line.Qty
	}
	return grams
}

func clamp(n, low, high int) int {
	return max(low, min(n, high))
}
