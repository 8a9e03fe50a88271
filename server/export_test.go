package server

import (
	"context"
	"net/http"
	"time"
)

var OpenAPI = openAPI

func (s *Server) Handler() http.Handler { return s.api.Handler() }

// Sweep does now what the server would do with records from before a time.
func (s *Server) Sweep(ctx context.Context, before time.Time) error {
	return s.sweepBefore(ctx, before)
}
