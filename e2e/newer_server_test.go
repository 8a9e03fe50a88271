package e2e

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

func TestAnAgentRefusesAProbeThatItDoesNotWhollyUnderstand(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	sockets := make(chan *websocket.Conn, 100)
	newer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if ws, err := new(websocket.Upgrader).Upgrade(w, req, nil); err == nil {
			sockets <- ws
		}
	}))
	t.Cleanup(newer.Close)
	lab := r.Run(exec.Command(r.Install("lab")))
	r.Run(r.Borescope("agent", "--server", newer.URL, "--data", r.Path("agent"), "--select", fmt.Sprint("pid=", lab.PID)))
	rig.Until(t, "the agent to connect", func() bool { return len(sockets) > 0 })
	ws := <-sockets
	conn := wire.NewConn(ws)
	defer conn.Close()
	defer time.AfterFunc(2*time.Minute, conn.Close).Stop()
	send := func(text string) {
		rig.Must(t, ws.WriteMessage(websocket.BinaryMessage, append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)))
	}
	send(`{"welcome":{"protocol":2}}`)
	extras := map[string]string{
		"known": `"at":"entry"`, "field": `"only_tenant":"acme"`, "nested": `"target":{"zone":"a"}`, "type": `"when":["n > 1"]`, "value": `"at":"panic"`,
	}
	for id, extra := range extras {
		send(fmt.Sprintf(`{"desired":{"set":[{%s,"id":%q,"revision":1,"function":"main.step","limits":{"rate":1,"burst":1}}]}}`, extra, id))
	}
	settled := map[string]wire.Instance{}
	for len(settled) < len(extras) {
		m, err := conn.Receive()
		rig.Must(t, err)
		if m.Status != nil {
			for _, in := range m.Status.Instances {
				if in.State != probes.Pending {
					settled[in.Probe] = in
				}
			}
		}
	}
	for id, in := range settled {
		if id == "known" && in.State != probes.Active || id != "known" && in.Code != "needs_upgrade" {
			t.Errorf("with %s the instance is %+v", extras[id], in)
		}
	}
	contains(t, settled["field"].Reason, "only_tenant")
}
