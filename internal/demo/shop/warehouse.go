package shop

import (
	"errors"
	"fmt"
	"time"
)

const (
	depotTries   = 3
	depotTimeout = 60 * time.Millisecond
)

var errDepotTimeout = errors.New("depot did not answer")

// Warehouse holds stock in several depots.
type Warehouse struct {
	roundTrip map[string]time.Duration
}

// Reserve sets stock aside at the first of a product's depots that has it.
func (w *Warehouse) Reserve(item *Product, qty int) (depot string, err error) {
	for _, depot = range item.Depots {
		for range depotTries {
			if err = w.ask(depot); err == nil {
				return depot, nil
			}
		}
	}
	return "", fmt.Errorf("reserve %d of %s: %w", qty, item.SKU, err)
}

// ask stands for a call over the network to a depot.
func (w *Warehouse) ask(depot string) error {
	roundTrip, listening := w.roundTrip[depot]
	if !listening {
		time.Sleep(depotTimeout)
		return errDepotTimeout
	}
	time.Sleep(roundTrip)
	return nil
}
