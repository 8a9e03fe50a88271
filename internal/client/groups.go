package client

import (
	"context"
	"net/http"

	"github.com/borescope/borescope/probes"
)

// Groups sums up the errors or panics that a probe has stored. With partial, the server has not counted them all.
func (c *Client) Groups(ctx context.Context, id string) (groups []probes.Group, partial bool, err error) {
	var answer struct {
		Items   []probes.Group
		Partial bool
	}
	err = c.Do(ctx, http.MethodGet, probePath(id)+"/groups", nil, &answer)
	return answer.Items, answer.Partial, err
}
