package export

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	"google.golang.org/protobuf/proto"
)

// bench is an exporter of logs whose requests never leave the process, so that a test can skip through minutes.
type bench struct {
	*Exporter
	t       *testing.T
	metrics *prometheus.Registry
	stop    func()
	reply   func(n int) (*http.Response, error)

	mu    sync.Mutex
	times []time.Duration
	sizes []int
	began time.Time
}

func newBench(t *testing.T, reply func(n int) (*http.Response, error)) *bench {
	b := &bench{t: t, metrics: prometheus.NewRegistry(), reply: reply, began: time.Now()}
	var err error
	b.Exporter, err = New(settings("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=http://127.0.0.1/logs"), slog.New(slog.DiscardHandler), b.metrics)
	must(t, err)
	b.pipes[0].to.client.Transport = b
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { b.Run(ctx) })
	b.stop = func() { cancel(); wg.Wait() }
	t.Cleanup(b.stop)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) RoundTrip(r *http.Request) (*http.Response, error) {
	unzipped, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	body, _ := io.ReadAll(unzipped)
	var data logs.LogsData
	if err := proto.Unmarshal(body, &data); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.times, b.sizes = append(b.times, time.Since(b.began)), append(b.sizes, len(data.ResourceLogs[0].ScopeLogs[0].LogRecords))
	return b.reply(len(b.times))
}

func response(status int, body string, header ...string) (*http.Response, error) {
	r := &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {protobuf}}, Body: io.NopCloser(strings.NewReader(body))}
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	return r, nil
}

func (b *bench) offer(n int) {
	for i := range n {
		b.Offer(fmt.Appendf(nil, `{"id":"p-%d"}`, i))
	}
}

// expect checks the counts that are not zero, after a time.
func (b *bench) expect(after time.Duration, want string) {
	b.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	families, err := b.metrics.Gather()
	must(b.t, err)
	var got []string
	for _, f := range families {
		for _, m := range f.Metric {
			if n := m.GetCounter().GetValue(); n > 0 && strings.HasSuffix(f.GetName(), "snapshots_total") {
				got = append(got, fmt.Sprint(m.Label[0].GetValue(), "=", n))
			}
		}
	}
	if strings.Join(got, " ") != want {
		b.t.Fatalf("counted %v, want %s", got, want)
	}
}

func TestOnlyTheProtocolsStatusesAreRetried(t *testing.T) {
	for want, statuses := range map[string][]int{"sent=3": {200, 202, 429, 502, 503, 504}, "rejected=3": {302, 307, 400, 401, 404, 408, 413, 500, 501}} {
		for _, status := range statuses {
			t.Run(fmt.Sprint(status), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					b := newBench(t, func(n int) (*http.Response, error) {
						if n == 1 {
							return response(status, "", "Location", "/elsewhere")
						}
						return response(200, "")
					})
					b.offer(3)
					b.expect(time.Minute, want)
				})
			})
		}
	}
}

func TestRetryAfterIsHonouredEvenAcrossBatches(t *testing.T) {
	for _, header := range []string{"400", "Sat, 01 Jan 2000 00:06:40 GMT"} { // a bubble's clock starts with that year
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, func(n int) (*http.Response, error) {
				if n == 1 {
					return response(429, "", "Retry-After", header)
				}
				return response(200, "")
			})
			b.offer(1)
			time.Sleep(time.Minute)
			b.offer(2)
			b.expect(time.Hour, "gave_up=1 sent=2")
			if len(b.times) != 2 || b.times[1].Truncate(time.Second) != 400*time.Second {
				t.Errorf("after %q, requests came at %v", header, b.times)
			}
		})
	}
}

func TestBackoffGrowsUntilABatchIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func(int) (*http.Response, error) { return nil, errors.New("connection refused") })
		b.offer(2)
		b.expect(4*time.Minute, "")
		b.expect(2*time.Minute, "gave_up=2")
		n := len(b.times)
		if first, last := b.times[1]-b.times[0], b.times[n-1]-b.times[n-2]; first > time.Second || last < 15*time.Second || last > 30*time.Second {
			t.Errorf("requests came at %v", b.times)
		}
	})
}

func TestAPartialSuccessIsCountedAndNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func(int) (*http.Response, error) { return response(200, "\x0a\x07\x08\x02\x12\x03old") })
		b.offer(5)
		b.Offer([]byte(`{"pid":"not a number"}`))
		b.expect(time.Minute, "malformed=1 rejected=2 sent=3")
	})
}

func TestAFullQueueDropsAndCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func(int) (*http.Response, error) { return response(200, "") })
		b.pipes[0].queue.limit = 4 * len(`{"id":"p-0"}`)
		b.offer(10)
		b.expect(time.Second, "queue_full=6 sent=4")
		b.offer(1)
		b.expect(time.Second, "queue_full=6 sent=5")
	})
}

func TestBatchesAreBoundedAndDrainedAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func(int) (*http.Response, error) { return response(200, "") })
		b.offer(600)
		b.Offer(fmt.Appendf(nil, `{"message":"%s"}`, bytes.Repeat([]byte("x"), 2<<20)))
		b.stop()
		if fmt.Sprint(b.sizes) != "[512 88 1]" {
			t.Errorf("the batches held %v", b.sizes)
		}
	})
}

func TestACollectorThatIsDownDelaysStoppingOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, func(int) (*http.Response, error) { return response(503, "") })
		b.offer(2000)
		if b.stop(); time.Since(b.began) > 5*time.Second {
			t.Errorf("stopping took %v", time.Since(b.began))
		}
	})
}
