package shop

// Kind says what a coupon's amount means.
type Kind int

// A coupon takes off a share of the goods, or a number of cents.
const (
	Percent Kind = iota
	Fixed
)

var kinds = map[string]Kind{"percent": Percent, "fixed": Fixed}

// Coupon is an offer from the marketing team.
type Coupon struct {
	Code   string
	Kind   Kind
	Amount int
}

// Discount is what the coupon takes off a subtotal, in cents.
func (c *Coupon) Discount(subtotal int) int {
	if c.Kind == Fixed {
		return c.Amount
	}
	return subtotal * c.Amount / 100
}

// offer is a row of the marketing team's spreadsheet.
type offer struct {
	code, kind string
	amount     int
}

func loadCoupons(offers []offer) map[string]*Coupon {
	coupons := map[string]*Coupon{}
	for _, o := range offers {
		coupons[o.code] = &Coupon{Code: o.code, Kind: kinds[o.kind], Amount: o.amount}
	}
	return coupons
}
