package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

const maxBody = 256 << 10

// limitBody refuses at once a body that says that it is too large, and later one that turns out so.
func (c *call) limitBody(size int64) (io.Reader, error) {
	if c.r.ContentLength > size {
		// Only a tripped MaxBytesReader makes net/http linger before it closes. Without that, a client
		// that is still sending gets a reset in place of the refusal.
		_, _ = io.Copy(io.Discard, http.MaxBytesReader(c.w.Unwrap(), io.NopCloser(strings.NewReader("x")), 0))
		return nil, &http.MaxBytesError{Limit: size}
	}
	return http.MaxBytesReader(c.w.Unwrap(), c.r.Body, size), nil
}

// body reads a JSON object over into, and returns its text.
func (c *call) body(into any) ([]byte, error) {
	text, err := c.readBody()
	if err != nil {
		return nil, err
	}
	return text, decode(text, into)
}

func (c *call) readBody() ([]byte, error) {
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
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

// decoding reads as encoding/json does, which takes names in any letter case,
// but gives errors that say where they are.
var decoding = json.JoinOptions(
	jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), json.RejectUnknownMembers(true))

func decode(text []byte, into any) error {
	var whole jsontext.Value
	if err := json.Unmarshal(text, &whole, jsonv1.DefaultOptionsV1()); err != nil {
		return problem.New(http.StatusBadRequest, probes.Malformed, "the body is not JSON: %.300v", err)
	}
	if whole.Kind() != '{' {
		return problem.Invalid("", "the body must be a JSON object")
	}
	err := json.Unmarshal(whole, into, decoding)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldAt(wrong.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return problem.Invalid(field, "%.100q is not a field that can be set here", wrong.JSONPointer.LastToken())
	}
	return problem.Invalid(field, "%.100s must be %s, not the %.60s that was sent", field, jsonKind(wrong.GoType), sent(wrong))
}

// fieldAt names a part of a body as refusals do, such as "limits.rate" or "watch[1]".
func fieldAt(pointer jsontext.Pointer) string {
	var field string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil && field != "" {
			field += "[" + token + "]"
		} else {
			field += "." + token
		}
	}
	return strings.TrimPrefix(field, ".")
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

func sent(wrong *json.SemanticError) string {
	kinds := map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}
	return strings.TrimSpace(kinds[wrong.JSONKind] + " " + string(wrong.JSONValue))
}
