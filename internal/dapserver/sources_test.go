package dapserver

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/client"
)

func TestAFrameOpensALocalFileOnlyIfItIsTheBuilds(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"a/same.go": "\ufeffpackage a\r\n", "edited.go": "package b\n", "server.go": "package own\n", "bare.go": "package c\n",
		"services/shop/main.go": "package main\n", "services/shop/db/db.go": "package db\n",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	texts := map[string]string{"/ci/a/same.go": "package a\n", "/ci/edited.go": "package old\n"}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, q := r.FormValue("file"), r.FormValue("q"); {
		case q != "":
			_ = json.NewEncoder(w).Encode(map[string][]catalog.File{"items": {{File: q, Own: strings.HasPrefix(q, "/ci/")}}})
		case texts[name] != "":
			_ = json.NewEncoder(w).Encode(map[string]string{"file": name, "text": texts[name]})
		default:
			http.NotFound(w, r)
		}
	}))
	defer api.Close()
	s := &session{sources: newSources(client.New(api.URL, "", nil), root)}
	s.sources.learn(filepath.Join(root, "services/shop/main.go"), "/ci/main.go")
	for name, local := range map[string]string{
		"/ci/a/same.go": "a/same.go", "/ci/bare.go": "bare.go", "/ci/db/db.go": "services/shop/db/db.go",
		"/ci/edited.go": "", "/goroot/net/http/server.go": "",
	} {
		got := s.sources.show(t.Context(), "build", name)
		if local != "" {
			if got.Path != filepath.Join(root, local) || got.SourceReference != 0 {
				t.Errorf("%s is %+v", name, got)
			}
			continue
		}
		body, err := s.source(t.Context(), dap.SourceArguments{Source: got})
		if body, _ := body.(dap.SourceResponseBody); got.SourceReference == 0 || body.Content != texts[name] || (err == nil) != (texts[name] != "") {
			t.Errorf("%s is %+v, with %v and %v", name, got, body, err)
		}
	}
}
