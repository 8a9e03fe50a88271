package server_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

// inPod is a process of the service shop, in the workload web.
func inPod(pid int, build, namespace, pod, track string) probes.Process {
	p := process(pid, "shop", build)
	p.PodNames = probes.PodNames{Namespace: namespace, Workload: "web", WorkloadKind: "Deployment", Pod: pod, Container: "app"}
	p.PodLabels = map[string]string{"track": track}
	return p
}

func pidsOf[T any](items []T, pid func(T) int) string {
	var pids []int
	for _, item := range items {
		pids = append(pids, pid(item))
	}
	return fmt.Sprint(pids)
}

func TestATargetNamesPodsAndBuilds(t *testing.T) {
	r := newRig(t)
	r.agent("a", inPod(1, oldBuild, "staging", "web-1", "stable"), inPod(2, oldBuild, "prod", "web-2", "stable"),
		inPod(3, newBuild, "prod", "web-3", "canary"), shop(4), process(5, "", oldBuild))
	for _, c := range []struct {
		target      obj
		query, pids string
	}{
		{obj{"namespace": " Prod "}, "namespace=+Prod", "[2 3]"},
		{obj{"workload": "web"}, "workload=web", "[1 2 3]"},
		{obj{"pod": "web-2"}, "pod=web-2", "[2]"},
		{obj{"namespace": "prod", "pod_labels": obj{"track": "stable"}}, "namespace=prod&pod_label=track%3Dstable", "[2]"},
		{obj{"build": strings.ToUpper(newBuild[:12])}, "build=" + newBuild, "[3]"},
		{obj{"service": "shop"}, "service=shop", "[1 2 3 4]"},
		{obj{"pid": 5}, "pid=5", "[5]"},
	} {
		p := r.create(obj{"target": c.target})
		if got := pidsOf(list[probes.Instance](r, "/probes/"+p.ID+"/instances"), func(i probes.Instance) int { return i.PID }); got != c.pids {
			t.Errorf("%v is in %s, want %s", c.target, got, c.pids)
		}
		if got := pidsOf(list[probes.Process](r, "/processes?"+c.query), func(p probes.Process) int { return p.PID }); got != c.pids {
			t.Errorf("%s lists %s, want %s", c.query, got, c.pids)
		}
		r.patch(p.ID, obj{"when": "qty > 1"})
	}
	services := list[probes.Service](r, "/services")
	if len(services) != 1 || fmt.Sprint(services[0].Workloads) != "[{prod web Deployment 2} {staging web Deployment 1}]" {
		t.Errorf("the services are %+v", services)
	}
	if got := list[probes.Probe](r, "/probes?namespace=prod"); len(got) != 2 {
		t.Errorf("%d probes name the namespace", len(got))
	}
	for says, target := range map[string]obj{
		`"suggestions":["staging"]`: {"service": "shop", "namespace": "stagin"},
		`pod label \"track=\"`:      {"pod_labels": obj{"track": ""}},
		"hex digits":                {"build": "v1.2"},
		"before a slash":            {"workload": "deploy/web"},
	} {
		if got := r.as(adminToken, "POST /probes", spec(obj{"target": target})); got.status != 422 || !bytes.Contains(got.body, []byte(says)) {
			t.Errorf("%v: %s", target, got.body)
		}
	}
}

// One service runs in two namespaces and outside any. This goes by the document, and so covers each route that is added.
func TestEveryRouteKeepsATokenToItsNamespaces(t *testing.T) {
	r := newRig(t)
	a := r.agent("shared", inPod(1, oldBuild, "staging", "web-1", "stable"), inPod(2, newBuild, "private", "web-2", "private"), process(3, "shop", newBuild))
	r.agent("private-host", inPod(1, newBuild, "private", "web-3", "private"))
	r.agent("private-and-gone", inPod(1, newBuild, "private", "web-4", "private")).stop()
	outside := []obj{{"service": "shop", "namespace": "private"}, {"service": "shop"}, {"pod": "web-2"}, {"host": "shared", "pid": 2}, {"build": newBuild}}
	token := r.token(probes.NewToken{Role: "prober", Namespaces: []string{" Staging"}}).Secret
	frames := r.stream(token, "")
	secrets := []string{"private", newBuild}
	var foreign []string // the IDs of probes and snapshots
	for i, target := range outside {
		id := r.create(obj{"target": target}).ID
		a.emit(id, i+1, 1)
		a.drain()
		foreign = append(foreign, id, list[probes.Snapshot](r, "/probes/"+id+"/snapshots")[0].ID)
	}
	secrets = append(secrets, r.create(obj{"target": outside[0], "metric": obj{"name": "adds"}}).ID)
	secrets = append(secrets, foreign...)
	own := r.create(obj{"target": obj{"namespace": "staging"}})
	a.emit(own.ID, 1, 1)
	next(t, frames, func(f client.Frame) bool {
		if f.Probe != own.ID {
			t.Errorf("the stream has %+v", f)
		}
		return isSnapshot(f)
	})

	for path, item := range document().Paths.Map() {
		for method, op := range item.Operations() {
			request, role := method+" "+path, op.Extensions["x-role"]
			switch body := targeted(op); {
			case role != "viewer" && role != "prober":
			case parameter.MatchString(path):
				for _, id := range append(foreign, newBuild) {
					if got := r.as(token, parameter.ReplaceAllString(request, id), "{}"); got.status != 404 {
						t.Errorf("%s answered %d for another's %s", request, got.status, id)
					}
				}
			case body != nil:
				for _, body["target"] = range outside {
					if got := r.as(token, request, body); got.status != 403 {
						t.Errorf("%s with %v: %s", request, body, got.body)
					}
				}
			case method == "GET":
				for _, query := range []string{"", "?namespace=private"} {
					got := r.as(token, request+query, nil)
					for _, secret := range secrets {
						if got.status == 200 && path != "/openapi.json" && bytes.Contains(got.body, []byte(secret)) {
							t.Errorf("%s tells of %s: %.500s", request+query, secret, got.body)
						}
					}
				}
			}
		}
	}

	for _, path := range []string{"/agents", "/services", "/processes", "/probes", "/probes/" + own.ID + "/snapshots", "/builds/" + oldBuild + "/functions"} {
		if got := r.as(token, "GET "+path, nil); got.status != 200 || bytes.Contains(got.body, []byte(`"items":[]`)) {
			t.Errorf("%s has nothing of its own: %s", path, got.body)
		}
	}
	for status, target := range map[int]obj{201: {"namespace": "staging"}, 422: {"namespace": "staging", "host": "elsewhere"}} {
		if got := r.as(token, "POST /probes", spec(obj{"target": target})); got.status != status || bytes.Contains(got.body, []byte("private")) {
			t.Errorf("%v: %s", target, got.body)
		}
	}
	if got := r.as(token, "PATCH /probes/"+own.ID, obj{"target": obj{"namespace": "private"}}); got.status != 422 {
		t.Errorf("moving a probe to another namespace: %s", got.body)
	}
}

// targeted returns a good body but for its target, if the operation takes one.
func targeted(op *openapi3.Operation) obj {
	if op.RequestBody == nil || op.RequestBody.Value.Content.Get("application/json") == nil {
		return nil
	}
	body := obj{}
	for _, part := range withParts([]*openapi3.Schema{op.RequestBody.Value.Content.Get("application/json").Schema.Value}) {
		for name, value := range (obj{"target": obj{}, "function": "Cart.Add", "expressions": []string{"1"}}) {
			if part.Properties[name] != nil {
				body[name] = value
			}
		}
	}
	if body["target"] == nil {
		return nil
	}
	return body
}

func TestATokenWithServicesAndNamespacesNeedsBothInOneProcess(t *testing.T) {
	r := newRig(t)
	bank := inPod(2, newBuild, "staging", "bank-1", "stable")
	bank.Service = "bank"
	r.agent("a", inPod(1, newBuild, "prod", "web-1", "stable"), bank)
	token := r.token(probes.NewToken{Role: "viewer", Services: []string{"shop"}, Namespaces: []string{"staging"}}).Secret
	if got := r.as(token, "GET /builds/"+newBuild+"/functions", nil); got.status != 404 {
		t.Errorf("a build that ran as the service, and elsewhere in the namespace: %d", got.status)
	}
	for _, ask := range []obj{{"role": "admin", "namespaces": []string{"a"}}, {"role": "viewer", "namespaces": []string{"team-*"}}, {"role": "viewer", "namespaces": []string{" "}}} {
		ask["name"] = "x"
		if got := r.as(adminToken, "POST /tokens", ask); got.status != 422 || got.Field != "namespaces" {
			t.Errorf("%v: %s", ask, got.body)
		}
	}
}

func TestAProbeMissesOnlyTheAgentsThatRanItsNamespace(t *testing.T) {
	r := newRig(t)
	prod, staging := r.agent("p", inPod(1, oldBuild, "prod", "web-1", "stable")), r.agent("s", inPod(1, oldBuild, "staging", "web-1", "stable"))
	p := r.create(obj{"target": obj{"namespace": "staging", "workload": "web"}})
	prod.stop()
	staging.stop()
	eventually(t, "both have gone", func() bool { return len(list[probes.Agent](r, "/agents?connected=false")) == 2 })
	if got := want[probes.Probe](r, 200, "GET /probes/"+p.ID, nil); got.HostsGone != 1 {
		t.Errorf("%d hosts have gone: %s", got.HostsGone, got.Diagnosis.Text)
	}
}
