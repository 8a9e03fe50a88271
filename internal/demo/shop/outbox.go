package shop

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// Receipt is what a customer is mailed after a checkout.
type Receipt struct {
	To      string
	Country string
	Due     int
}

// Outbox mails receipts in the background, each in its country's language.
type Outbox struct {
	queue   chan *Receipt
	missing chan translation
	sent    atomic.Int64

	mu        sync.Mutex
	templates map[string]string // by country
	last      string            // stands for the mail
}

// A translation asks for a template that the outbox does not have yet.
type translation struct {
	country string
	done    chan struct{}
}

const mailers = 3

var outbox = &Outbox{
	queue:   make(chan *Receipt, 32),
	missing: make(chan translation),
	templates: map[string]string{
		"GB": "Thank you, %s", "US": "Thanks, %s", "DE": "Danke, %s", "FR": "Merci, %s",
		"ES": "Gracias, %s", "NL": "Bedankt, %s", "SE": "Tack, %s", "IT": "Grazie, %s",
	},
}

// MailReceipts starts the outbox's workers.
func MailReceipts(ctx context.Context) {
	go outbox.translate(ctx)
	for range mailers {
		go outbox.work(ctx)
	}
}

// post never holds up a checkout: if the queue is full, there is no receipt.
func (o *Outbox) post(receipt *Receipt) {
	select {
	case o.queue <- receipt:
	default:
	}
}

func (o *Outbox) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case receipt := <-o.queue:
			o.send(receipt)
		}
	}
}

func (o *Outbox) send(receipt *Receipt) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.templates[receipt.Country] == "" {
		done := make(chan struct{})
		o.missing <- translation{receipt.Country, done}
		<-done
	}
	o.last = fmt.Sprintf(o.templates[receipt.Country], receipt.To)
	o.sent.Add(1)
}

func (o *Outbox) translate(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case wanted := <-o.missing:
			o.mu.Lock()
			o.templates[wanted.country] = o.templates["US"]
			o.mu.Unlock()
			close(wanted.done)
		}
	}
}
