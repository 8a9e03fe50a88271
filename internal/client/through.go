package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/borescope/borescope/probes"
)

// Through returns a client whose requests go to a transport in place of the network. It cannot Stream.
func Through(transport http.RoundTripper, server, token string) *Client {
	return &Client{servers: []string{server}, token: token, http: &http.Client{Transport: transport}}
}

// Snapshot reads a snapshot.
func (c *Client) Snapshot(ctx context.Context, id string) (s probes.Snapshot, err error) {
	err = c.Do(ctx, http.MethodGet, "/snapshots/"+url.PathEscape(id), nil, &s)
	return s, err
}

// As returns a client with another token, which shares c's connections.
func (c *Client) As(token string) *Client {
	return &Client{servers: c.servers, token: token, tls: c.tls, http: c.http}
}
