// Package client calls the server's API, for the command line.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// Client is safe for concurrent use.
type Client struct {
	servers []string
	current atomic.Int64 // indexes servers
	token   string
	tls     *tls.Config
	http    *http.Client
}

// New returns a client of the server at an http:// or https:// URL with no slash
// at its end, which fails over to any replicas. config may be nil.
func New(server, token string, config *tls.Config, replicas ...string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config.Clone()
	transport.ResponseHeaderTimeout = 15 * time.Minute // an agent may take long over a debug file
	return &Client{
		servers: append([]string{server}, replicas...), token: token, tls: config,
		http: &http.Client{
			Transport: transport,
			// The API never redirects, and following one would turn a POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// Error is an answer other than success. It unwraps to its *probes.Refusal.
type Error struct {
	Status  int
	Refusal probes.Refusal
}

func (e *Error) Error() string { return e.Refusal.Detail }
func (e *Error) Unwrap() error { return &e.Refusal }

func failure(resp *http.Response) error {
	e := &Error{Status: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // the status says enough without it
	if json.Unmarshal(body, &e.Refusal) != nil || e.Refusal.Detail == "" {
		e.Refusal = probes.Refusal{Code: probes.Code(strconv.Itoa(e.Status)), Detail: "the server answered " + resp.Status}
		// One plain line, such as that the port wants HTTPS, helps; a proxy's page does not.
		if text := strings.TrimSpace(string(body)); text != "" && len(text) < 200 && !strings.ContainsAny(text, "<\n") {
			e.Refusal.Detail += ": " + text
		}
	}
	return e
}

// send hands read the body of an answer that is a success.
func (c *Client) send(ctx context.Context, method, path, contentType string, body io.Reader, read func(io.Reader) error) error {
	server, err := c.pick(ctx)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, server+"/api/v1"+path, body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return failure(resp)
	}
	return read(resp.Body)
}

func into(value any) func(io.Reader) error {
	return func(body io.Reader) error {
		if value == nil {
			return nil
		}
		if err := json.NewDecoder(body).Decode(value); err != nil {
			return fmt.Errorf("read the server's answer: %w", err)
		}
		return nil
	}
}

const (
	callTime   = 2 * time.Minute
	maxRetries = 5
)

// Do calls a route, such as "/probes", with JSON in and out. Either may be nil.
// When the server says to slow down, it waits and tries again.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	text, err := json.Marshal(in)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		var body io.Reader
		if in != nil {
			body = bytes.NewReader(text)
		}
		err := c.send(ctx, method, path, "application/json", body, into(out))
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != http.StatusTooManyRequests || try == maxRetries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wire.Backoff(try)):
		}
	}
}

// List returns up to most items of a list, or with 0 all of them. query may be nil.
func List[T any](ctx context.Context, c *Client, path string, query url.Values, most int) ([]T, error) {
	const pageSize = 1000
	q := url.Values{}
	maps.Copy(q, query)
	all := []T{}
	for {
		limit := pageSize
		if most > 0 {
			limit = min(limit, most-len(all))
		}
		q.Set("limit", strconv.Itoa(limit))
		var page struct {
			Items []T
			Next  string
		}
		if err := c.Do(ctx, http.MethodGet, path+"?"+q.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Next == "" || most > 0 && len(all) >= most {
			return all, nil
		}
		q.Set("cursor", page.Next)
	}
}
