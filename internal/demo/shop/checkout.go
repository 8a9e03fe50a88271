package shop

import "fmt"

// Request is an order as a customer's browser or app sends it.
type Request struct {
	Customer Customer
	Items    []Wanted
	Coupon   string
}

// Wanted is a line of a request.
type Wanted struct {
	SKU string
	Qty int
}

// Customer is who orders, and with which app.
type Customer struct {
	Name    string
	Client  string
	Address Address
}

// Address is where a parcel goes. Country is an ISO 3166 code.
type Address struct {
	Street  string
	City    string
	Country string
}

// Bill is what an order costs, in cents.
type Bill struct {
	Summary  string
	Goods    int
	Saved    int
	Due      int
	Shipping int
}

// Checkout prices an order and reserves its stock.
func (s *Shop) Checkout(order *Request) (Bill, error) {
	cart := &Cart{owner: &order.Customer}
	for _, wanted := range order.Items {
		product, ok := s.products[wanted.SKU]
		if !ok {
			return Bill{}, fmt.Errorf("unknown product %q", wanted.SKU)
		}
		if err := cart.Add(product, wanted.Qty); err != nil {
			return Bill{}, err
		}
	}

	coupon, ok := s.coupons[order.Coupon]
	if !ok {
		coupon = &Coupon{Code: "none", Kind: Fixed}
	}
	bill := cart.Total(coupon)

	shipping, err := s.shipping.Quote(cart.owner, cart.Grams())
	if err != nil {
		return Bill{}, err
	}
	bill.Shipping = shipping

	for _, line := range cart.items {
		if _, err := s.warehouse.Reserve(line.Product, line.Qty); err != nil {
			return Bill{}, err
		}
	}
	return bill, nil
}
