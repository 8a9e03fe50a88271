package telemetry

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/otlptest"
	"github.com/borescope/borescope/probes"
)

// exporting starts a rig whose server has only OpenTelemetry's variables to go by.
func exporting(t *testing.T, env ...string) *rig.Rig {
	r := rig.Empty(t)
	cmd := r.Borescope("server", "--listen", "127.0.0.1:0", "--data", r.Path("server"), "--request-rate", "1e6")
	cmd.Env = append(cmd.Env, env...)
	r.Server = r.Run(cmd)
	r.URL = r.Server.Logged(`listening.* url=(\S+)`)
	r.StartAgent()
	return r
}

func TestCallsAreExportedIntoTheProgramsOwnTrace(t *testing.T) {
	t.Parallel()
	collector, r := otlptest.Start(t), rig.Empty(t)
	r.StartServer("--otlp-endpoint", collector.URL)
	r.StartAgent()
	program := startTraced(r, "front")
	call, entry := program.Probe(rig.JSON{"function": "main.work"}), program.Probe(rig.JSON{"function": "main.work", "at": "entry", "log": "told to {how}"})
	want := program.Ask("fail")
	s := call.Snapshots(1)[0]
	entry.Snapshots(1)
	r.Server.Stop() // which sends what is queued

	if len(collector.Logs()) != 2 || len(collector.Spans()) != 1 {
		t.Fatalf("got %v and %v, want two records and a span", collector.Logs(), collector.Spans())
	}
	span, record, logged := collector.Spans()[0], collector.Logs()[0], collector.Logs()[1]
	if record.Attribute["borescope.probe"] != call.ID {
		record, logged = logged, record
	}
	if logged.Attribute["borescope.message"] != "told to fail" || fmt.Sprintf("%x %x", logged.TraceId, logged.SpanId) != want {
		t.Errorf("the log probe's record is %v", logged.LogRecord)
	}
	if fmt.Sprintf("%x %x", span.TraceId, span.ParentSpanId) != want || fmt.Sprintf("%x %x", record.TraceId, record.SpanId) != want {
		t.Errorf("the SDK has %s, and the collector %v and %v", want, span, record)
	}
	if span.Name != "main.work" || int64(span.StartTimeUnixNano) != s.Time.UnixNano() || int64(span.EndTimeUnixNano-span.StartTimeUnixNano) != s.DurationNS ||
		span.Status.GetCode() != trace.Status_STATUS_CODE_ERROR || span.Status.Message != "out of stock" {
		t.Errorf("the span is %v", span.Span)
	}
	var body probes.Snapshot
	rig.Must(t, json.Unmarshal([]byte(record.Body.GetStringValue()), &body))
	if !reflect.DeepEqual(body, s) || record.SeverityNumber != logs.SeverityNumber_SEVERITY_NUMBER_ERROR {
		t.Errorf("the record is %v", record.LogRecord)
	}
	for key, value := range map[string]string{
		"service.name": "front", "host.name": "host", "process.pid": fmt.Sprint(program.PID), "code.function.name": "main.work",
		"borescope.snapshot": s.ID, "borescope.args.how": "fail", "borescope.results.r1": "out of stock",
	} {
		if span.Attribute[key] != value || record.Attribute[key] != value {
			t.Errorf("%s is %q and %q, want %q", key, span.Attribute[key], record.Attribute[key], value)
		}
	}
}

func TestAFailingCollectorHoldsNothingUpAndLosesNothing(t *testing.T) {
	t.Parallel()
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(code)
		}
	}
	for name, fault := range map[string]http.HandlerFunc{
		"429":  status(429),
		"503":  status(503),
		"down": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"slow": func(_ http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			<-req.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			collector := otlptest.Start(t)
			var failed atomic.Bool
			collector.Fail(func(w http.ResponseWriter, req *http.Request) {
				if failed.Store(true); req.Header.Get("Api-Key") != "s3 cret" {
					t.Errorf("the headers are %v", req.Header)
				}
				fault(w, req)
			})
			r := exporting(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_HEADERS=api-key=s3%20cret", "OTEL_EXPORTER_OTLP_TIMEOUT=3000")
			lab := r.Start("lab")
			probe := lab.Probe(rig.JSON{"function": "main.step", "limits": rig.Unlimited})
			lab.Ask("step 1")
			rig.Until(t, "a request to fail", failed.Load)
			lab.Ask("step 999")
			if counts := probe.Counts(1000); counts.Stored != 1000 {
				t.Fatalf("while the collector failed: %+v", counts)
			}
			collector.Fail(nil)
			done := regexp.MustCompile(`export_snapshots_total\{result="sent",signal="\w+"\} 1000\n`)
			rig.Until(t, "both signals to be sent", func() bool {
				_, text := r.Do("GET", "/metrics", nil)
				return len(done.FindAll(text, -1)) == 2
			})
			arguments := map[string]bool{}
			for _, record := range collector.Logs() {
				arguments["log "+record.Attribute["borescope.args.n"]] = true
			}
			for _, span := range collector.Spans() {
				arguments["span "+span.Attribute["borescope.args.n"]] = true
			}
			if len(arguments) != 2000 {
				t.Errorf("the collector has %d of 2000", len(arguments))
			}
			if log := r.Server.Stderr(); !strings.Contains(log, "trying again") || strings.Contains(log, "cret") {
				t.Errorf("the server logged %s", log)
			}
		})
	}
}

func TestUnderLocalOnlyTheFlagStartsExport(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	cmd := r.Borescope("local", "--listen", "127.0.0.1:0", "--data", r.Path("local"), "--select", "exe="+r.Path("bin", "*"))
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+otlptest.Start(t).URL)
	local := r.Run(cmd)
	local.Logged(`msg=connected`)
	if local.Stop(); strings.Contains(local.Stderr(), "exporting snapshots") {
		t.Error("a variable that is meant for the program started export")
	}
}
