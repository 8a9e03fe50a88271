package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(path string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	Handler().ServeHTTP(response, request)
	return response
}

func TestPermanentLinksServeThePageWithAFreshNonce(t *testing.T) {
	seen := map[string]bool{}
	for path, status := range map[string]int{"/": 200, "/probes/a": 200, "/snapshots/b": 200, "/services/a%2Fb": 200, "/agents": 200, "/nothing": 404} {
		response := get(path)
		policy := response.Header().Get("Content-Security-Policy")
		nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)
		if response.Code != status || nonce == nil || seen[nonce[1]] || !strings.Contains(response.Body.String(), nonce[1]) {
			t.Fatalf("%s: status %d, policy %q", path, response.Code, policy)
		}
		if seen[nonce[1]] = true; strings.Contains(policy, "unsafe") || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: the policy is not strict: %s", path, policy)
		}
	}
	if response := get("/assets/gone.js"); response.Code != http.StatusNotFound || response.Header().Get("Cache-Control") != "" {
		t.Errorf("a missing asset: status %d, headers %v", response.Code, response.Header())
	}
}

func TestTheWholeBundleIsUnder300kBOnTheWire(t *testing.T) {
	assets, err := fs.ReadDir(bundle, "dist/assets")
	if err != nil {
		t.Fatal(err)
	}
	total := get("/", "Accept-Encoding", "gzip").Body.Len()
	for _, asset := range assets {
		response := get("/assets/"+asset.Name(), "Accept-Encoding", "gzip")
		if response.Code != http.StatusOK {
			t.Errorf("%s: status %d", asset.Name(), response.Code)
		}
		if !strings.HasSuffix(asset.Name(), "licenses.txt") {
			total += response.Body.Len()
		}
	}
	if t.Logf("%d bytes", total); total >= 300_000 {
		t.Errorf("the first load is %d bytes", total)
	}
}
