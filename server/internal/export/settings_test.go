package export

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// settings takes NAME=VALUE, where a name that starts with _ lacks the prefix, and --=URL.
func settings(pairs ...string) Settings {
	env := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name[0] == '_' {
			name = "OTEL_EXPORTER_OTLP" + name
		}
		env[name] = value
	}
	return Settings{Endpoint: env["--"], Getenv: func(name string) string { return env[name] }}
}

func TestEndpoints(t *testing.T) {
	for given, want := range map[string]string{
		"_HEADERS=nonsense":                                     "- -",
		"--= HTTP://a:4318/ ":                                   "http://a:4318/v1/logs http://a:4318/v1/traces",
		"_ENDPOINT=https://a/otlp":                              "https://a/otlp/v1/logs https://a/otlp/v1/traces",
		"_ENDPOINT=http://a;_TRACES_ENDPOINT=http://b/x":        "http://a/v1/logs http://b/x",
		"--=http://c;_LOGS_ENDPOINT=http://b/x":                 "http://c/v1/logs http://c/v1/traces",
		"_ENDPOINT=http://a;OTEL_TRACES_EXPORTER=None":          "http://a/v1/logs -",
		"_ENDPOINT=http://a;OTEL_SDK_DISABLED=TRUE":             "- -",
		"_LOGS_ENDPOINT=http://b/v1/logs;_TRACES_PROTOCOL=grpc": "http://b/v1/logs -",
	} {
		got := []string{"-", "-"}
		for i, s := range signals {
			c, err := settings(strings.Split(given, ";")...).collector(s.name)
			if must(t, err); c != nil {
				got[i] = c.url
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", given, got, want)
		}
	}
}

func TestOptions(t *testing.T) {
	c, err := settings("--=http://me:secret@a?key=secret", "_HEADERS=x=1", "_LOGS_HEADERS= api-key = a%20b+c= , ,k=v",
		"_TIMEOUT=250", "_COMPRESSION=None").collector("logs")
	must(t, err)
	if c.header.Get("Api-Key") != "a b+c=" || c.header.Get("K") != "v" || c.header.Get("X") != "" {
		t.Errorf("the headers are %v", c.header)
	}
	if c.client.Timeout != 250*time.Millisecond || c.zipper != nil || c.shown != "http://a/v1/logs" {
		t.Errorf("got %+v", c)
	}
}

func TestABadSettingIsNamedAndItsSecretIsNot(t *testing.T) {
	for given, want := range map[string]string{
		"_ENDPOINT=localhost:4318":       "OTLP_ENDPOINT must be a URL",
		"--=http://me:secret@":           "endpoint must be a URL",
		"--=http://a/v1/logs":            "base URL",
		"_PROTOCOL=grpc":                 "port 4318",
		"_COMPRESSION=zstd":              "gzip or none",
		"_TIMEOUT=10s":                   "milliseconds",
		"_HEADERS=Authorization: secret": "header 1 of",
		"_HEADERS=a=b,key=secret%0A":     "header 2 of",
		"_CERTIFICATE=settings.go":       "no PEM certificate",
		"_CLIENT_KEY=settings.go":        "CLIENT_CERTIFICATE",
	} {
		_, err := settings("_ENDPOINT=http://a", given).collector("logs")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestMutualTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	all := []string{"--=" + server.URL, "_CERTIFICATE=" + file, "_CLIENT_CERTIFICATE=" + file, "_CLIENT_KEY=" + file}
	for n, works := range map[int]bool{1: false, 2: false, 4: true} {
		c, err := settings(all[:n]...).collector("logs")
		must(t, err)
		if a := c.post(t.Context(), nil); (a == answer{}) != works {
			t.Errorf("with %v: %+v", all[:n], a)
		}
	}
}
