package export

import (
	"slices"
	"strconv"
	"strings"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"

	"github.com/borescope/borescope/probes"
)

// Back ends bound attributes, commonly at 128. A log record's body has the whole snapshot.
const (
	maxAttributes = 96
	maxKey        = 200
	maxText       = 1024
)

type attributes struct {
	list    []*common.KeyValue
	dropped uint32
}

func textValue(text string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: text}}
}

// text and number leave out what does not apply, as a snapshot does.
func (a *attributes) text(key, text string) {
	if text != "" {
		a.list = append(a.list, &common.KeyValue{Key: key, Value: textValue(clip(text))})
	}
}

func (a *attributes) number(key string, n int64) {
	if n != 0 {
		a.list = append(a.list, &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: n}}})
	}
}

// pod adds the names that OpenTelemetry's conventions have for Kubernetes, which give each kind of workload its own key.
func (a *attributes) pod(in probes.PodNames) {
	a.text("k8s.namespace.name", in.Namespace)
	a.text("k8s.pod.name", in.Pod)
	a.text("k8s.container.name", in.Container)
	a.text("borescope.workload", in.Workload)
	switch kind := strings.ToLower(in.WorkloadKind); kind {
	case "deployment", "statefulset", "daemonset", "replicaset", "replicationcontroller", "job", "cronjob":
		a.text("k8s."+kind+".name", in.Workload)
	}
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

func describe(s *probes.Snapshot) (a attributes) {
	a.text("code.function.name", s.Function)
	a.text("code.file.path", s.File)
	a.number("code.line.number", int64(s.Line))
	a.text("borescope.snapshot", s.ID)
	a.text("borescope.probe", s.Probe)
	a.number("borescope.goroutine", int64(s.Goroutine))
	a.text("borescope.message", s.Message)
	a.text("borescope.outcome", string(s.Outcome))
	a.number("borescope.duration_ns", s.DurationNS)
	a.variables(s)
	return a
}

// variables adds an attribute for each value that has text, the shallowest
// first. It follows pointers, interfaces and structs. A collection gives only
// its length: its keys would make attribute names without end.
func (a *attributes) variables(s *probes.Snapshot) {
	type named struct {
		key   string
		value *probes.Value
	}
	var pending []named
	push := func(prefix string, values []probes.Value) {
		for i := range values {
			if values[i].Key == nil { // a context has keys too
				pending = append(pending, named{prefix + "." + values[i].Name, &values[i]})
			}
		}
	}
	push("borescope.watches", s.Watches)
	push("borescope.results", s.Results)
	push("borescope.args", s.Args)
	push("borescope.locals", s.Locals)
	for _, v := range slices.Concat(s.Args, s.Locals) {
		if v.Initial != nil { // under a name of its own, so that it is never taken for the present value
			pending = append(pending, named{"borescope.initial." + v.Name, v.Initial})
		}
	}
	seen := map[string]bool{} // a name can be shadowed, or blank
	for i := 0; i < len(pending); i++ {
		key, v := pending[i].key, pending[i].value
		text, ok := leaf(v)
		switch {
		case !ok && v.Kind == "struct":
			push(key, v.Children)
		case !ok && len(v.Children) == 1:
			pending = append(pending, named{key, &v.Children[0]})
		case !ok:
		case len(a.list) >= maxAttributes || len(key) > maxKey || seen[key]:
			a.dropped++
		default:
			seen[key] = true
			a.list = append(a.list, &common.KeyValue{Key: key, Value: textValue(text)})
		}
	}
}

// leaf returns a value as text, unless its children must speak for it. It is
// always text, since back ends fix an attribute's type and any value can be missing.
func leaf(v *probes.Value) (text string, ok bool) {
	switch {
	case v.Display != "":
		return clip(v.Display), true
	case v.Nil:
		return "nil", true
	case v.Value != nil || v.Base64 != "":
		if text = "base64:" + v.Base64; v.Value != nil {
			text = *v.Value
		}
		if v.Truncated {
			text += "…"
		}
		return clip(text), true
	case v.Len != nil:
		return "<len " + strconv.FormatInt(*v.Len, 10) + ">", true
	case v.Unavailable != nil && len(v.Children) == 0:
		return "<" + string(v.Unavailable.Code) + ">", true
	}
	return "", false
}
