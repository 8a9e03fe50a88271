package hub

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/store"
)

func TestOneAgentTooManyIsToldSo(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	m := mirror.New(db, slog.New(slog.DiscardHandler))
	h := &Hub{Log: m.Log, Access: access.New(m, access.People{})}
	if err := errors.Join(m.Load(t.Context()), h.Access.SetFirst(t.Context(), probes.RoleAgent, "secret", true)); err != nil {
		t.Fatal(err)
	}
	h.open.Store(MaxAgents) // more sockets than a test may open
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
		caller, _ := h.Access.ByToken("secret")
		h.Serve(t.Context(), wire.NewConn(ws), caller)
	}))
	defer server.Close()
	if _, err := (wire.Endpoint{URL: server.URL}).Dial(t.Context(), wire.Hello{}); err == nil || !strings.Contains(err.Error(), "20000 agents") {
		t.Errorf("got %v", err)
	}
}
