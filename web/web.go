// Package web serves the dashboard: a bundle built from web/src, committed
// under web/dist so that building borescope needs no Node.js.
package web

import (
	"bytes"
	"crypto/rand"
	"embed"
	"io/fs"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed dist
var bundle embed.FS

//go:embed dist/index.html
var page []byte

// pages are the paths that the dashboard routes by itself (src/routes.ts).
var pages = []string{
	"/{$}", "/services/{service}", "/probes", "/probes/{id}", "/snapshots/{id}", "/agents",
	"/audit", "/tokens", "/login", "/login/command",
}

// Handler serves the dashboard's pages and assets. They hold no data, so they
// need no token.
func Handler() http.Handler {
	mux := http.NewServeMux()
	for _, path := range pages {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { servePage(w, http.StatusOK) })
	}
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	// The page says what is missing, and leads on from there.
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { servePage(w, http.StatusNotFound) })

	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		mux.ServeHTTP(w, r)
	}))
}

// servePage writes the one HTML page. CodeMirror adds a style element of its
// own, which the nonce admits; no script can be added, and Trusted Types
// without a policy make every HTML sink throw.
func servePage(w http.ResponseWriter, status int) {
	nonce := rand.Text()
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-"+nonce+"'; "+
		"img-src 'self'; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "+
		"require-trusted-types-for 'script'; trusted-types 'none'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(bytes.Replace(page, []byte("STYLE_NONCE"), []byte(nonce), 1))
}

// serveAsset writes a file whose name holds the hash of its content.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "dist/assets/" + r.PathValue("name")
	if info, err := fs.Stat(bundle, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(w, r, bundle, name)
}
