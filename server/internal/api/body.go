package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/borescope/borescope/server/internal/problem"
)

const maxBody = 256 << 10

// limitBody refuses at once a body that says that it is too large, and later one that turns out so.
func (c *call) limitBody(size int64) (io.Reader, error) {
	if c.r.ContentLength > size {
		return nil, &http.MaxBytesError{Limit: size}
	}
	return http.MaxBytesReader(c.w.Unwrap(), c.r.Body, size), nil
}

// body reads a JSON object over into, and returns its text.
func (c *call) body(into any) ([]byte, error) {
	r, err := c.limitBody(maxBody)
	if err != nil {
		return nil, err
	}
	size := int(c.r.ContentLength)
	if size < 0 { // not known
		size = maxBody
	}
	if err := c.hold(size); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	return text, decode(text, into)
}

func decode(text []byte, into any) error {
	var whole json.RawMessage
	if err := json.Unmarshal(text, &whole); err != nil {
		return problem.New(http.StatusBadRequest, "malformed", "the body is not JSON: %v", err)
	}
	if whole[0] != '{' {
		return problem.Invalid("", "the body must be a JSON object")
	}
	d := json.NewDecoder(bytes.NewReader(whole))
	d.DisallowUnknownFields()
	err := d.Decode(into)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem.Invalid(wrong.Field, "%s must be %s, not the %.60s that was sent", wrong.Field, jsonKind(wrong.Type), wrong.Value)
	}
	// encoding/json has no type for this error.
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return problem.Invalid(strings.Trim(name, `"`), "%.100s is not a field that can be set here", name)
	}
	return problem.Invalid("", "%v", err)
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
