// Package problem holds the errors that are meant for the API's callers. Any
// other error is for the log.
package problem

import (
	"fmt"
	"net/http"

	"github.com/borescope/borescope/probes"
)

// Error is a refusal with a status of its own. A bare *probes.Refusal is a 422.
type Error struct {
	Status int
	probes.Refusal
}

func (e *Error) Error() string { return e.Detail }

// New returns an Error.
func New(status int, code probes.Code, format string, args ...any) *Error {
	return &Error{status, probes.Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}}
}

// Invalid refuses one field of a request.
func Invalid(field, format string, args ...any) error {
	return &probes.Refusal{Code: probes.Invalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// NotFound is a 404.
func NotFound(format string, args ...any) error {
	return New(http.StatusNotFound, probes.NotFound, format, args...)
}

// Unauthorized is a 401.
func Unauthorized(format string, args ...any) error {
	return New(http.StatusUnauthorized, probes.Unauthorized, format, args...)
}

// Forbidden is a 403.
func Forbidden(format string, args ...any) error {
	return New(http.StatusForbidden, probes.Forbidden, format, args...)
}

// TooMany is a 429.
func TooMany(format string, args ...any) error {
	return New(http.StatusTooManyRequests, probes.TooMany, format, args...)
}

// NoAgent is a 503 for a question that no agent answered.
func NoAgent(format string, args ...any) error {
	return New(http.StatusServiceUnavailable, probes.AgentUnavailable, format, args...)
}
