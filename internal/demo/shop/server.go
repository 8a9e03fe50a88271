// Package shop is a small web shop to try borescope on. It has four bugs on
// purpose, which its log counts and does not explain: some checkouts fail,
// some goods are given away, some checkouts are slow, and receipts stop going out.
package shop

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"
)

// slowCheckout is how long a customer is willing to wait.
const slowCheckout = 150 * time.Millisecond

// Shop sells products.
type Shop struct {
	products  map[string]*Product
	coupons   map[string]*Coupon
	shipping  *Shipping
	warehouse *Warehouse

	orders, failed, free, slow atomic.Int64
}

// Routes returns the shop's HTTP API.
func (s *Shop) Routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /checkout", s.handleCheckout)
	return mux
}

func (s *Shop) handleCheckout(w http.ResponseWriter, r *http.Request) {
	var order Request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&order); err != nil {
		http.Error(w, "bad order", http.StatusBadRequest)
		return
	}
	s.orders.Add(1)
	start := time.Now()
	bill, err := s.Checkout(&order)
	if err != nil {
		s.failed.Add(1)
		http.Error(w, "something went wrong", http.StatusInternalServerError)
		return
	}
	if bill.Due == 0 {
		s.free.Add(1)
	}
	if time.Since(start) > slowCheckout {
		s.slow.Add(1)
	}
	outbox.post(&Receipt{To: order.Customer.Name, Country: order.Customer.Address.Country, Due: bill.Due})
	_ = json.NewEncoder(w).Encode(bill)
}

// Report logs the checkouts since the last report.
func (s *Shop) Report(log *slog.Logger) {
	log.Warn("shop: checkouts",
		"orders", s.orders.Swap(0), "failed", s.failed.Swap(0), "goods_for_free", s.free.Swap(0), "slow", s.slow.Swap(0),
		"receipts", outbox.sent.Swap(0))
}
