package server_test

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAnOlderAgentGetsNoProbesDeliversItsSpoolAndIsListedAsNeedingAnUpgrade(t *testing.T) {
	r := newRig(t)
	p := r.create(obj{"allow": []string{"no_target"}})
	ws, resp, err := websocket.DefaultDialer.Dial("ws"+r.url[4:]+wire.ConnectPath, http.Header{"Authorization": {"Bearer " + agentToken}})
	must(t, err)
	_ = resp.Body.Close()
	old := wire.NewConn(ws)
	t.Cleanup(old.Close)
	send := func(text string, blob ...byte) { // as protocol 1 frames it
		frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
		must(t, ws.WriteMessage(websocket.BinaryMessage, append(frame, blob...)))
	}
	send(`{"hello":{"protocol":1,"name":"old","key":"k"}}`)
	send(`{"status":{"full":true,"processes":[{"pid":1,"service":"shop","build":"` + oldBuild + `"}],"health":{}}}`)
	send(`{"batch":{"spool":"s","seq":1}}`, item(p.ID, `{"message":"spooled"}`)...)
	var emptied, acked bool
	must(t, until(old, func(m wire.Message) bool {
		if m.Request != nil || m.Desired != nil && len(m.Desired.Set) > 0 {
			t.Errorf("it was sent %+v", m)
		}
		emptied, acked = emptied || m.Desired != nil && m.Desired.Full, acked || m.Ack != nil
		return emptied && acked
	}))
	r.await(p.ID, "its snapshot is stored", func(p probes.Probe) bool { return p.Counts.Stored == 1 })

	if a := list[probes.Agent](r, "/agents")[0]; !a.NeedsUpgrade || !strings.Contains(a.Problem, "needs an upgrade") {
		t.Errorf("it is listed as %+v", a)
	}
	if in := list[probes.Instance](r, "/probes/"+p.ID+"/instances")[0]; in.State != probes.Failed || in.Code != "needs_upgrade" {
		t.Errorf("its instance is %+v", in)
	}
	if d := want[probes.Probe](r, 200, "GET /probes/"+p.ID, nil).Diagnosis; !d.Trouble || !strings.Contains(d.Text, "needs an upgrade") {
		t.Errorf("its diagnosis is %+v", d)
	}
	if got := r.as(adminToken, "POST /probes", spec(nil)); got.status != 422 || got.Code != "needs_upgrade" {
		t.Errorf("a probe for it alone got %d %s", got.status, got.body)
	}
	r.agent("new", shop(1)).awaitProbe(r.create(nil).ID, nil)
}
