package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/borescope/borescope/internal/demo/shop"
)

const (
	customerEvery = 125 * time.Millisecond
	reportEvery   = time.Minute
	firstReport   = 5 * time.Second
	maxCustomers  = 16 // in the shop at once
)

var customers = []shop.Customer{
	{Name: "Ada Byron", Client: "web", Address: shop.Address{Street: "12 Fleet Row", City: "London", Country: "GB"}},
	{Name: "Jonas Weber", Client: "web", Address: shop.Address{Street: "Lindenweg 4", City: "Köln", Country: "DE"}},
	{Name: "Inès Moreau", Client: "ios/4.2", Address: shop.Address{Street: "8 rue Mercière", City: "Lyon", Country: "FR"}},
	{Name: "Sam Okafor", Client: "android/3.9", Address: shop.Address{Street: "3 Canal Walk", City: "Leeds", Country: "UK"}},
	{Name: "Mei Tanaka", Client: "web", Address: shop.Address{Street: "2-7 Kita", City: "Osaka", Country: "JP"}},
	{Name: "Lucía Vidal", Client: "android/3.9", Address: shop.Address{Street: "Calle Sol 19", City: "Sevilla", Country: "ES"}},
	{Name: "Noor de Wit", Client: "ios/4.2", Address: shop.Address{Street: "Oudegracht 61", City: "Utrecht", Country: "NL"}},
	{Name: "Tom Reid", Client: "ios/4.2", Address: shop.Address{Street: "40 Leith Walk", City: "Edinburgh", Country: "GB"}},
	{Name: "Maya Ortiz", Client: "web", Address: shop.Address{Street: "77 Pine St", City: "Seattle", Country: "US"}},
	{Name: "Priya Nair", Client: "android/3.9", Address: shop.Address{Street: "9 Park Street", City: "Bristol", Country: "UK"}},
	{Name: "Erik Lund", Client: "web", Address: shop.Address{Street: "Storgatan 5", City: "Malmö", Country: "SE"}},
	{Name: "Luca Ferri", Client: "web", Address: shop.Address{Street: "Via Roma 22", City: "Torino", Country: "IT"}},
}

var (
	skus    = []string{"MUG-01", "TEA-07", "PEN-03", "BOOK-12", "SOCK-05", "BAG-04", "SOAP-09", "CARD-02", "JAM-06", "CAP-08", "LAMP-02"}
	coupons = []string{"", "", "", "SPRING10", "SPRING10", "LOYAL3", "WELCOME5"}
)

// nextOrder makes up one customer's order.
func nextOrder(random *rand.Rand) shop.Request {
	order := shop.Request{Customer: customers[random.IntN(len(customers))], Coupon: coupons[random.IntN(len(coupons))]}
	for range 1 + random.IntN(3) {
		order.Items = append(order.Items, shop.Wanted{SKU: skus[random.IntN(len(skus))], Qty: 1 + random.IntN(4)})
	}
	return order
}

// sendCustomers places the same orders in every run, until ctx ends.
func sendCustomers(ctx context.Context, url string, report func()) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // made-up orders
	arrivals, reports := time.NewTicker(customerEvery), time.NewTimer(firstReport)
	defer arrivals.Stop()
	inside := make(chan struct{}, maxCustomers)
	var visits sync.WaitGroup
	defer visits.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-reports.C:
			report()
			reports.Reset(reportEvery)
		case <-arrivals.C:
			order := nextOrder(random)
			select {
			case inside <- struct{}{}:
				visits.Go(func() {
					// A customer who is turned away just leaves: the shop counts that.
					_ = checkOut(ctx, url, order)
					<-inside
				})
			default:
			}
		}
	}
}

func checkOut(ctx context.Context, url string, order shop.Request) error {
	body, err := json.Marshal(order)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/checkout", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
