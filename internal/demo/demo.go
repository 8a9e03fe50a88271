// Package demo runs the shop that `borescope demo` probes, with customers of
// its own. docs/tutorial.md walks through the shop's four bugs.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/borescope/borescope/internal/demo/shop"
)

// Service is the name that the shop runs under.
const Service = "shop"

//go:embed shop/*.go
var source embed.FS

// Source returns the shop's source files by the import path of their root.
func Source() map[string]fs.FS {
	return map[string]fs.FS{"github.com/borescope/borescope/internal/demo": source}
}

// openingHours ends the load of a demo that someone forgot.
const openingHours = 12 * time.Hour

// Run serves the shop on a loopback port and sends it customers until ctx ends.
func Run(ctx context.Context, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, openingHours)
	defer cancel()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("open the shop: %w", err)
	}
	store := shop.New()
	shop.MailReceipts(ctx)
	server := &http.Server{Handler: store.Routes(), ReadHeaderTimeout: time.Minute}
	go func() {
		defer func() { _ = server.Close() }()
		sendCustomers(ctx, "http://"+listener.Addr().String(), func() { store.Report(log) })
	}()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the shop: %w", err)
	}
	return nil
}
