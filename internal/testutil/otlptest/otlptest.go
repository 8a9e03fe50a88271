// Package otlptest is an OTLP/HTTP receiver on loopback, for tests.
package otlptest

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Log is a record that was received, with its own and its resource's attributes as text.
type Log struct {
	*logs.LogRecord
	Attribute map[string]string
}

// Span is to a span what Log is to a record.
type Span struct {
	*trace.Span
	Attribute map[string]string
}

// Receiver keeps all that it accepts.
type Receiver struct {
	URL string

	mu    sync.Mutex
	fault http.HandlerFunc
	logs  []Log
	spans []Span
}

// Start starts a receiver that ends with the test.
func Start(t testing.TB) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		fault := r.fault
		r.mu.Unlock()
		if fault != nil {
			fault(w, req)
		} else if err := r.accept(req); err != nil {
			t.Errorf("%s %s: %v", req.Method, req.URL, err)
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Fail makes a handler answer in the receiver's place, until it is called with nil.
func (r *Receiver) Fail(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = handler
}

func (r *Receiver) accept(req *http.Request) error {
	if req.Header.Get("Content-Type") != "application/x-protobuf" || req.Header.Get("Content-Encoding") != "gzip" {
		return fmt.Errorf("the headers are %v", req.Header)
	}
	unzipped, err := gzip.NewReader(req.Body)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch req.Method + " " + req.URL.Path {
	case "POST /v1/logs":
		return r.addLogs(body)
	case "POST /v1/traces":
		return r.addSpans(body)
	}
	return http.ErrNotSupported
}

func (r *Receiver) addLogs(body []byte) error {
	var data logs.LogsData
	err := proto.Unmarshal(body, &data)
	for _, resource := range data.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, record := range scope.LogRecords {
				r.logs = append(r.logs, Log{record, texts(resource.Resource.Attributes, record.Attributes)})
			}
		}
	}
	return err
}

func (r *Receiver) addSpans(body []byte) error {
	var data trace.TracesData
	err := proto.Unmarshal(body, &data)
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				r.spans = append(r.spans, Span{span, texts(resource.Resource.Attributes, span.Attributes)})
			}
		}
	}
	return err
}

func texts(lists ...[]*common.KeyValue) map[string]string {
	all := map[string]string{}
	for _, kv := range slices.Concat(lists...) {
		if all[kv.Key] = kv.Value.GetStringValue(); kv.Value.GetIntValue() != 0 {
			all[kv.Key] = fmt.Sprint(kv.Value.GetIntValue())
		}
	}
	return all
}

// Logs returns the records so far.
func (r *Receiver) Logs() []Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.logs)
}

// Spans returns the spans so far.
func (r *Receiver) Spans() []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}
