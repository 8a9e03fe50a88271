package server_test

import (
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestABuildIsBrowsedAndItsCatalogOutlivesItsAgents(t *testing.T) {
	r := newRig(t, func(r *rig) {
		r.config.EmbeddedSource = map[string]fs.FS{"example.test/shop": fstest.MapFS{"cart.go": {Data: []byte("package main\n")}}}
	})
	a := r.newAgent("a", shop(1))
	a.Answer = func(req *wire.Request) wire.Reply {
		if c := req.Complete; c != nil {
			return wire.Reply{Completions: []probes.Variable{{Name: c.Expression, Type: c.Spec.Function}}}
		}
		return wire.Reply{Lines: []probes.Line{{Line: 41, Function: req.Lines}}}
	}
	a.connect()
	build := "/builds/" + oldBuild
	if got := list[probes.Line](r, build+"/lines?file=cart.go"); len(got) != 1 || got[0].Function != cartFile {
		t.Errorf("lines: %v", got)
	}
	if got := list[probes.Variable](r, build+"/variables?function=Cart.Add&of=c.owner"); got[0].Name != "c.owner." || got[0].Type != "main.(*Cart).Add" {
		t.Errorf("variables: %v", got)
	}

	a.stop()
	r.stop()
	r.start()
	if got := list[obj](r, build+"/functions?q=clamp"); got[0]["name"] != "main.clamp" || got[0]["probeable"] != false || got[0]["code"] != "inlined" {
		t.Errorf("functions: %v", got)
	}
	if got := list[obj](r, build+"/files?q=cart"); got[0]["file"] != cartFile {
		t.Errorf("files: %v", got)
	}
	if got := want[obj](r, 200, "GET "+build+"/source?file=cart.go", nil); got["text"] != "package main\n" {
		t.Errorf("source: %v", got)
	}
	want[obj](r, 404, "GET "+build+"/source?file=/not/named/by/the/build", nil)
	want[obj](r, 404, "GET /builds/"+newBuild+"/functions", nil)
	want[obj](r, 503, "GET "+build+"/lines?file=cart.go", nil)

	// This one could not send the catalog, and is not asked to.
	second := r.newAgent("b", shop(1))
	second.Catalogs = nil
	second.connect()
}

const goodDebug = "\x7fELF that belongs"

// stripped is an agent that adopts only goodDebug.
func stripped(r *rig, name string) *agent {
	p := shop(1)
	p.DebugInfo, p.ContainerID, p.PodUID = false, "c0ffee", "pod-1"
	a := r.newAgent(name, p)
	a.Answer = func(req *wire.Request) wire.Reply {
		var file bytes.Buffer
		if err := a.Servers[0].FetchDebug(r.t.Context(), *req.Debug, &file); err != nil {
			return wire.Reply{Error: err.Error()}
		}
		if file.String() != goodDebug {
			return wire.Reply{Refusal: &probes.Refusal{Code: probes.Invalid, Detail: "its text differs"}}
		}
		p.DebugInfo = true
		a.SetProcesses(p)
		return wire.Reply{}
	}
	return a.connect()
}

func awaitDebugInfo(r *rig, host string) {
	eventually(r.t, host+" has debug info", func() bool {
		p := list[probes.Process](r, "/processes?host="+host)
		return len(p) == 1 && p[0].DebugInfo && p[0].ContainerID == "c0ffee" && p[0].PodUID == "pod-1"
	})
}

func TestADebugFileIsCheckedByAnAgentAndReachesThemAll(t *testing.T) {
	r := newRig(t)
	stripped(r, "a")
	stripped(r, "b")
	route := "/builds/" + oldBuild + "/debug"
	for body, says := range map[string]string{"a script": "not an ELF", "\x7fELF of another build": "its text differs"} {
		if got := r.as(adminToken, "PUT "+route, body); got.status != 422 || !strings.Contains(got.Detail, says) {
			t.Errorf("%q: %s", body, got.body)
		}
	}
	want[obj](r, 404, "GET "+route, nil)
	if got := want[probes.DebugFile](r, 200, "PUT "+route, goodDebug); !got.Verified || got.Size != int64(len(goodDebug)) {
		t.Errorf("got %+v", got)
	}
	stripped(r, "later")
	for _, host := range []string{"a", "b", "later"} {
		awaitDebugInfo(r, host)
	}
}

func TestADebugFileMayComeBeforeItsBuildRuns(t *testing.T) {
	route := "/builds/" + oldBuild + "/debug"
	for body, refused := range map[string]string{goodDebug: "", "\x7fELF of another build": "its text differs"} {
		r := newRig(t)
		want[obj](r, 202, "PUT "+route, body)
		stripped(r, "a")
		eventually(t, "an agent has checked it", func() bool {
			got := want[probes.DebugFile](r, 200, "GET "+route, nil)
			return got.Verified == (refused == "") && got.Refused == refused
		})
	}
}
