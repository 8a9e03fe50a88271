package server_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func archive(t *testing.T, build, name, text string) string {
	p := source.NewPacker(build)
	must(t, p.Add(name, []byte(text)))
	packed, err := p.Finish()
	must(t, err)
	return string(packed)
}

// wantText asks for a file as an agent does.
func wantText(t *testing.T, conn *wire.Conn, build, file string) (text *wire.Text) {
	must(t, conn.Send(wire.Message{Want: &wire.Want{ID: 7, Build: build, File: file}}))
	must(t, until(conn, func(m wire.Message) bool {
		text = m.Text
		return text != nil && text.ID == 7
	}))
	return text
}

func TestUploadedSourceReachesAgentsAndTheDashboardInBothStores(t *testing.T) {
	alone := newRig(t)
	near, far := replicas(t)
	for _, servers := range [][2]*rig{{alone, alone}, {near, far}} {
		near, far := servers[0], servers[1]
		var told atomic.Int32
		a := near.newAgent("a", shop(1))
		a.Answer = func(req *wire.Request) wire.Reply {
			if req.NewSource && req.Build == oldBuild {
				told.Add(1)
			}
			return wire.Reply{}
		}
		a.connect()
		route, conn := "/builds/"+oldBuild+"/source", near.dial("b", shop(2))
		if got := far.as(adminToken, "GET "+route+"?file=cart.go", nil); got.status != 404 || !strings.Contains(got.Detail, "upload-source") {
			t.Errorf("before the upload: %s", got.body)
		}
		if got := wantText(t, conn, oldBuild, cartFile); got.Data != nil || !strings.Contains(got.Missing, "upload-source") {
			t.Errorf("before the upload, an agent gets %+v", got)
		}

		want[obj](far, 200, "PUT "+route, archive(t, oldBuild, cartFile, "package main\n"))
		eventually(t, "the agent is told", func() bool { return told.Load() == 1 })
		if got := wantText(t, conn, oldBuild, cartFile); string(got.Data) != "package main\n" || got.Missing != "" {
			t.Errorf("an agent gets %+v", got)
		}
		if got := want[probes.BuildSource](far, 200, "PUT "+route, archive(t, oldBuild, "fmt/print.go", "package fmt")); got.Files != 2 {
			t.Errorf("a second upload should add to the first: %+v", got)
		}
		far.stop()
		far.start()
		if got := want[obj](far, 200, "GET "+route+"?file=cart.go", nil); got["text"] != "package main\n" || got["warning"] != nil {
			t.Errorf("after a restart: %v", got)
		}
	}
}

func TestSourceMayComeBeforeItsBuildRunsAndGoesOnlyToHostsThatRunIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	route := "PUT /builds/" + newBuild + "/source"
	want[obj](r, 422, route, archive(t, oldBuild, cartFile, "another build's"))
	want[obj](r, 404, "PUT /builds/shop/source", archive(t, "shop", cartFile, ""))
	want[obj](r, 200, route, archive(t, newBuild, cartFile, "package main"))
	want[obj](r, 200, route, archive(t, newBuild, "huge.go", strings.Repeat(" ", source.MaxFile+1)))
	runs, other := r.dial("a", process(1, "shop", newBuild)), r.dial("b")
	if got := wantText(t, runs, newBuild, cartFile); string(got.Data) != "package main" {
		t.Errorf("got %+v", got)
	}
	if got := wantText(t, runs, newBuild, "huge.go"); got.Data != nil || !strings.Contains(got.Missing, "over 4 MiB") {
		t.Errorf("a file past the limit: %d bytes, %q", len(got.Data), got.Missing)
	}
	if got := wantText(t, other, newBuild, cartFile); got.Data != nil || got.Missing == "" {
		t.Errorf("a host that does not run the build got %+v", got)
	}
	if got := list[probes.Event](r, "/audit"); got[0].Action != "source.put" {
		t.Errorf("audit: %+v", got[0])
	}
}
