package client

import (
	"context"
	"net/http"

	"github.com/borescope/borescope/probes"
)

// Eval reads expressions in a target's processes. The limits must all be set.
func (c *Client) Eval(ctx context.Context, req probes.EvalRequest) (answer probes.Evaluation, err error) {
	err = c.Do(ctx, http.MethodPost, "/eval", req, &answer)
	return answer, err
}

// Goroutines reads the goroutines of a target's processes. The limits must all be set.
func (c *Client) Goroutines(ctx context.Context, req probes.GoroutinesRequest) (answer probes.Goroutines, err error) {
	err = c.Do(ctx, http.MethodPost, "/goroutines", req, &answer)
	return answer, err
}
