package export

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/borescope/borescope/probes"
)

// LogsData and TracesData are the export requests, byte for byte, as OTLP
// promises. The requests' own packages would bring in gRPC.

var scope = &common.InstrumentationScope{Name: "borescope"}

type snapshot struct {
	*probes.Snapshot
	document []byte
}

// parse leaves out what is not a snapshot.
func parse(documents [][]byte) (batch []snapshot) {
	for _, document := range documents {
		if s := new(probes.Snapshot); json.Unmarshal(document, s) == nil {
			batch = append(batch, snapshot{s, document})
		}
	}
	return batch
}

// isFinishedCall need not parse: inside a JSON string these quotes would be
// escaped. An unfinished call has no end to give a span.
func isFinishedCall(document []byte) bool {
	_, rest, _ := bytes.Cut(document, []byte(`"outcome":"`))
	return bytes.HasPrefix(rest, []byte(probes.Returned)) || bytes.HasPrefix(rest, []byte(probes.Panicked))
}

// byProcess calls fn for each process of a batch, with its snapshots.
func byProcess(batch []snapshot, fn func(*resource.Resource, []snapshot)) {
	type process struct {
		service, host, build string
		pid                  int
		probes.PodNames
	}
	groups := map[process][]snapshot{}
	for _, s := range batch {
		p := process{s.Service, s.Host, s.Build, s.PID, s.PodNames}
		groups[p] = append(groups[p], s)
	}
	for p, group := range groups {
		var a attributes
		a.text("service.name", cmp.Or(p.service, "unknown_service"))
		a.text("host.name", p.host)
		a.number("process.pid", int64(p.pid))
		a.text("borescope.build", p.build)
		a.pod(p.PodNames)
		fn(&resource.Resource{Attributes: a.list}, group)
	}
}

func encodeLogs(batch []snapshot) ([]byte, error) {
	var data logs.LogsData
	byProcess(batch, func(r *resource.Resource, group []snapshot) {
		in := &logs.ScopeLogs{Scope: scope}
		for _, s := range group {
			in.LogRecords = append(in.LogRecords, s.logRecord())
		}
		data.ResourceLogs = append(data.ResourceLogs, &logs.ResourceLogs{Resource: r, ScopeLogs: []*logs.ScopeLogs{in}})
	})
	return proto.Marshal(&data)
}

func encodeSpans(batch []snapshot) ([]byte, error) {
	var data trace.TracesData
	byProcess(batch, func(r *resource.Resource, group []snapshot) {
		in := &trace.ScopeSpans{Scope: scope}
		for _, s := range group {
			in.Spans = append(in.Spans, s.span())
		}
		data.ResourceSpans = append(data.ResourceSpans, &trace.ResourceSpans{Resource: r, ScopeSpans: []*trace.ScopeSpans{in}})
	})
	return proto.Marshal(&data)
}

func (s snapshot) logRecord() *logs.LogRecord {
	a := describe(s.Snapshot)
	r := &logs.LogRecord{
		TimeUnixNano: uint64(s.Time.UnixNano()), ObservedTimeUnixNano: uint64(time.Now().UnixNano()),
		SeverityNumber: logs.SeverityNumber_SEVERITY_NUMBER_INFO, SeverityText: "INFO",
		Body: textValue(string(s.document)), Attributes: a.list, DroppedAttributesCount: a.dropped,
	}
	if _, failed := s.failure(); failed {
		r.SeverityNumber, r.SeverityText = logs.SeverityNumber_SEVERITY_NUMBER_ERROR, "ERROR"
	}
	r.TraceId, r.SpanId = s.context()
	return r
}

func (s snapshot) span() *trace.Span {
	a, start := describe(s.Snapshot), uint64(s.Time.UnixNano())
	// IDs come from the snapshot's, so that a repeated request repeats the same span.
	id := sha256.Sum256([]byte(s.ID))
	span := &trace.Span{
		SpanId: id[16:24], Name: s.Function, Kind: trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: start, EndTimeUnixNano: start + uint64(max(0, s.DurationNS)),
		Attributes: a.list, DroppedAttributesCount: a.dropped,
	}
	if span.TraceId, span.ParentSpanId = s.context(); span.TraceId == nil {
		span.TraceId = id[:16]
	}
	if message, failed := s.failure(); failed {
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: message}
	}
	return span
}

// context returns the IDs of the target's own span. One of the wrong length
// would make a collector refuse the whole batch.
func (s snapshot) context() (traceID, spanID []byte) {
	traceID, err1 := hex.DecodeString(s.TraceID)
	spanID, err2 := hex.DecodeString(s.SpanID)
	if err1 != nil || err2 != nil || len(traceID) != 16 || len(spanID) != 8 {
		return nil, nil
	}
	return traceID, spanID
}

// failure says whether a snapshot is of an error or a panic, or of a call that is known to have had one.
func (s snapshot) failure() (message string, failed bool) {
	if s.Error != nil {
		return headline(s.Error), true
	}
	if s.Outcome == probes.Panicked || s.Panic != nil {
		if s.Panic == nil {
			return "panic", true
		}
		return "panic: " + headline(s.Panic), true
	}
	if len(s.Results) == 0 {
		return "", false
	}
	last := &s.Results[len(s.Results)-1]
	if last.Type != "error" || last.Nil || last.Unavailable != nil && len(last.Children) == 0 && last.Display == "" {
		return "", false
	}
	return headline(last), true
}

// headline is a value's text, or else its dynamic type.
func headline(v *probes.Value) string {
	if v.Display == "" && v.Kind == "interface" && len(v.Children) == 1 {
		v = &v.Children[0]
	}
	text, _ := leaf(v)
	return cmp.Or(text, v.Type)
}
