package shop

import "time"

// Product is something for sale. Its price is in cents.
type Product struct {
	SKU    string
	Name   string
	Price  int
	Grams  int
	Depots []string
}

// New returns a shop with the data that a real one would read from its database.
func New() *Shop {
	products := map[string]*Product{}
	for _, p := range []*Product{
		{"MUG-01", "Enamel mug", 1250, 240, []string{"lille", "bremen"}},
		{"TEA-07", "Smoked tea", 890, 120, []string{"bremen"}},
		{"PEN-03", "Fountain pen", 3400, 40, []string{"lille", "porto"}},
		{"BOOK-12", "Field notebook", 1500, 310, []string{"porto", "lille"}},
		{"SOCK-05", "Wool socks", 1800, 90, []string{"porto"}},
		{"BAG-04", "Canvas bag", 4200, 520, []string{"bremen", "porto"}},
		{"SOAP-09", "Olive soap", 650, 150, []string{"lille"}},
		{"CARD-02", "Postcard set", 700, 60, []string{"bremen", "lille"}},
		{"JAM-06", "Fig jam", 780, 370, []string{"porto"}},
		{"CAP-08", "Cycling cap", 2100, 70, []string{"lille"}},
		{"LAMP-02", "Desk lamp", 6900, 1400, []string{"ghent", "bremen"}},
	} {
		products[p.SKU] = p
	}
	return &Shop{
		products: products,
		coupons:  loadCoupons([]offer{{"SPRING10", "percent", 10}, {"LOYAL3", "fixed", 300}, {"WELCOME5", "Fixed", 500}}),
		shipping: &Shipping{carriers: []Carrier{
			{"Europost", []string{"DE", "ES", "FR", "GB", "IT", "NL", "SE"}, 10_000, 390, 120},
			{"Airlift", []string{"DE", "ES", "FR", "GB", "IT", "JP", "NL", "SE", "US"}, 30_000, 1200, 450},
		}},
		warehouse: &Warehouse{roundTrip: map[string]time.Duration{
			"lille": time.Millisecond, "bremen": 2 * time.Millisecond, "porto": 4 * time.Millisecond,
		}},
	}
}
