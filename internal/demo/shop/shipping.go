package shop

import (
	"errors"
	"fmt"
)

var errNoCarrier = errors.New("no carrier available")

// Carrier delivers parcels to some countries. Its prices are in cents.
type Carrier struct {
	Name      string
	Countries []string
	MaxGrams  int
	Base      int
	PerKilo   int
}

// Shipping chooses among carriers.
type Shipping struct {
	carriers []Carrier
}

// Quote returns the lowest price of sending a parcel to a customer.
func (s *Shipping) Quote(to *Customer, grams int) (cents int, err error) {
	for i := range s.carriers {
		carrier := &s.carriers[i]
		if !carrier.serves(to.Address.Country) || grams > carrier.MaxGrams {
			continue
		}
		price := carrier.Base + carrier.PerKilo*grams/1000
		if cents == 0 || price < cents {
			cents = price
		}
	}
	if cents == 0 {
		return 0, fmt.Errorf("quote shipping: %w", errNoCarrier)
	}
	return cents, nil
}

func (c *Carrier) serves(country string) bool {
	for _, served := range c.Countries {
		if served == country {
			return true
		}
	}
	return false
}
