package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const healthTime = 5 * time.Second

// Server returns the URL of the server that was called last, or is to be tried first.
func (c *Client) Server() string { return c.servers[c.current.Load()] }

// pick returns the server for a call: of several, the first that is healthy, from
// the one in use on. Asking first means that no call is sent twice, so a write
// whose answer was lost is never repeated.
func (c *Client) pick(ctx context.Context) (string, error) {
	if len(c.servers) == 1 {
		return c.servers[0], nil
	}
	var ailing string
	var causes error
	for i, first := 0, int(c.current.Load()); i < len(c.servers); i++ {
		at := (first + i) % len(c.servers)
		switch status, err := c.health(ctx, c.servers[at]); {
		case err == nil && status < http.StatusInternalServerError: // a proxy may hide the route
			c.current.Store(int64(at))
			return c.servers[at], nil
		case err == nil:
			ailing = c.servers[at]
		case causes == nil:
			causes = err
		default:
			causes = fmt.Errorf("%w; %w", causes, err)
		}
	}
	if ailing != "" { // its answer to the call will say what is wrong
		return ailing, nil
	}
	return "", &url.Error{Op: "Get", URL: "/healthz", Err: causes}
}

func (c *Client) health(ctx context.Context, server string) (status int, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, healthTime, fmt.Errorf("%s gave no answer in %v", server, healthTime))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/healthz", nil)
	if err != nil {
		return 0, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4096) // so that the call can use this connection
	return resp.StatusCode, nil
}
