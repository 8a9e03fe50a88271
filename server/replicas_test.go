package server_test

import (
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func replicas(t *testing.T) (one, two *rig) {
	url := natstest.Start(t, 1).URL()
	onNATS := func(r *rig) { r.nats = url }
	return newRig(t, onNATS), newRig(t, onNATS)
}

func TestEverythingWorksThroughAReplicaThatHoldsNoAgent(t *testing.T) {
	near, far := replicas(t)
	a := near.newAgent("a", shop(1))
	a.Answer = func(*wire.Request) wire.Reply { return wire.Reply{Anchor: "from a", Lines: []probes.Line{{Line: 41}}} }
	a.connect()
	eventually(t, "the process is known", func() bool { return len(list[obj](far, "/processes")) == 1 })
	build := "/builds/" + oldBuild
	if len(list[obj](far, build+"/functions?q=Add")) == 0 || len(list[obj](far, build+"/lines?file=cart.go")) != 1 {
		t.Error("the build cannot be browsed")
	}

	p := far.create(obj{"limits": obj{"snapshots": 3, "instances": 1}})
	want[obj](near, 200, "GET /probes/"+p.ID, nil)
	a.awaitProbe(p.ID, func(p wire.Probe) bool { return p.Anchor == "from a" })
	far.awaitState(p.ID, probes.Active)
	viewer := near.token(probes.NewToken{Role: "viewer"})
	frames := far.stream(viewer.Secret, p.ID)
	a.emit(p.ID, 1, 5)
	first := next(t, frames, isSnapshot).Snapshot
	next(t, frames, func(f client.Frame) bool { return f.Status != nil && f.Status.State == probes.Done })
	if got := want[probes.Snapshot](far, 200, "GET /snapshots/"+first.ID, nil); got.Goroutine != 1 || len(list[obj](far, "/probes/"+p.ID+"/snapshots")) != 3 {
		t.Errorf("got %+v", got)
	}

	want[obj](near, 204, "DELETE /tokens/"+viewer.ID, nil)
	next(t, frames, nil)
	want[obj](near, 204, "DELETE /probes/"+p.ID, nil)
	want[obj](far, 404, "GET /probes/"+p.ID, nil)
	if events := list[probes.Event](far, "/audit"); events[0].Action != "probe.delete" {
		t.Errorf("the audit log starts with %+v", events[0])
	}
	want[obj](far, 422, "GET /backup", nil)

	a.stop()
	eventually(t, "the agent is gone", func() bool { return len(list[obj](far, "/agents?connected=true")) == 0 })
	stripped(near, "b")
	eventually(t, "the new one is known", func() bool { return len(list[obj](far, "/processes")) == 1 })
	want[obj](far, 200, "PUT "+build+"/debug", goodDebug)
	awaitDebugInfo(far, "b")
}

func TestAnAgentThatMovesToAnotherReplicaIsThereOnce(t *testing.T) {
	one, two := replicas(t)
	old := one.dial("a", shop(1))
	eventually(t, "both list it", func() bool { return len(list[obj](two, "/agents?connected=true")) == 1 })
	if _, err := two.endpoint().Dial(t.Context(), wire.Hello{Name: "a", Key: "another"}); err == nil {
		t.Error("another agent took the name through the other replica")
	}
	two.dial("a", shop(2))
	if err := until(old, nil); !strings.Contains(err.Error(), "connected again") {
		t.Errorf("the old connection ended with %v", err)
	}
	two.stop()
	eventually(t, "it has gone with its replica", func() bool { return len(list[obj](one, "/agents?connected=true")) == 0 })
}
