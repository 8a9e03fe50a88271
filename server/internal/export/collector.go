package export

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	collectorlogs "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/borescope/borescope/server/internal/mirror"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second

	// patience keeps a batch that can never be delivered from stopping all the others.
	patience = 5 * time.Minute

	maxReply = 64 << 10
	protobuf = "application/x-protobuf"
)

// A collector is one signal's OTLP/HTTP endpoint. It serves one goroutine.
//
// OpenTelemetry's own exporters would break what the manual promises: they do
// not retry a refused connection, they follow redirects, and the count of a
// partial success is in a type that only they can read. They also pass over a
// variable that is malformed, where the server refuses to start.
type collector struct {
	url    string
	shown  string // without credentials
	header http.Header
	zipper *gzip.Writer // nil for no compression
	client *http.Client

	failures  int       // in a row
	notBefore time.Time // of the next request
}

func newCollector(u *url.URL, header http.Header, compress bool, timeout time.Duration, trust *tls.Config) *collector {
	c := &collector{url: u.String(), shown: u.Scheme + "://" + u.Host + "/" + strings.TrimPrefix(u.Path, "/"), header: header}
	c.client = &http.Client{
		Timeout: timeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute,
		},
		// A redirect would take snapshots and keys to a host that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	header.Set("Content-Type", protobuf)
	header.Set("User-Agent", "borescope")
	if compress {
		header.Set("Content-Encoding", "gzip")
		c.zipper = gzip.NewWriter(nil)
	}
	return c
}

// An answer is how a request ended.
type answer struct {
	retry    bool
	after    time.Duration // that the collector asked to be left alone
	rejected uint64        // items, for good
	cause    string
}

// deliver sends a request until the answer is final, or patience or ctx ends.
func (c *collector) deliver(ctx context.Context, body []byte, failed func(cause string)) answer {
	if c.zipper != nil {
		var packed bytes.Buffer
		c.zipper.Reset(&packed)
		_, _ = c.zipper.Write(body) // a buffer cannot fail
		_ = c.zipper.Close()
		body = packed.Bytes()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	a := answer{retry: true, cause: "the collector asked for a pause"}
	for mirror.Sleep(ctx, time.Until(c.notBefore)) {
		if a = c.post(ctx, body); !a.retry {
			c.failures = 0
			break
		}
		failed(a.cause)
		backoff := min(firstBackoff<<min(c.failures, 10), maxBackoff)
		c.failures++
		c.notBefore = time.Now().Add(max(a.after, backoff/2+rand.N(backoff/2)))
	}
	return a
}

func (c *collector) post(ctx context.Context, body []byte) answer {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return answer{rejected: math.MaxUint64, cause: err.Error()}
	}
	req.Header = c.header.Clone()
	resp, err := c.client.Do(req)
	if err != nil {
		return answer{retry: true, cause: errors.Unwrap(err).Error()} // the url.Error around it quotes the query
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply)) // the status stands without it
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), protobuf) {
		reply = nil
	}
	if resp.StatusCode/100 == 2 {
		var response collectorlogs.ExportLogsServiceResponse // the one for spans has the same encoding
		_ = proto.Unmarshal(reply, &response)
		partial := response.GetPartialSuccess()
		return answer{rejected: uint64(partial.GetRejectedLogRecords()), cause: fmt.Sprintf("%.300s", partial.GetErrorMessage())}
	}
	var failure status.Status
	_ = proto.Unmarshal(reply, &failure)
	cause := strings.TrimSpace(fmt.Sprintf("%.100s %.300s", resp.Status, failure.GetMessage()))
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return answer{retry: true, after: retryAfter(resp.Header.Get("Retry-After")), cause: cause}
	}
	return answer{rejected: math.MaxUint64, cause: cause}
}

// retryAfter is capped, so that one mistaken answer cannot stop export for days.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = time.Until(at)
	}
	return min(wait, time.Hour)
}
