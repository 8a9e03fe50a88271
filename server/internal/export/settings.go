package export

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Settings say where to export.
type Settings struct {
	// Endpoint is the collector's base URL. It overrides the variables' endpoints.
	Endpoint string
	// Getenv, if set, reads the variables that OpenTelemetry specifies for OTLP exporters.
	Getenv func(name string) string
}

const (
	prefix         = "OTEL_EXPORTER_OTLP_"
	defaultTimeout = 10 * time.Second
)

// A variable has its name, for errors. These never quote a value that may hold a secret.
type variable struct{ name, value string }

func (s Settings) read(name string) variable {
	if s.Getenv == nil {
		return variable{name: name}
	}
	return variable{name, strings.TrimSpace(s.Getenv(name))}
}

func (v variable) is(word string) bool { return strings.EqualFold(v.value, word) }

// collector returns where a signal goes, or nil if it goes nowhere.
func (s Settings) collector(signal string) (*collector, error) {
	upper := strings.ToUpper(signal)
	option := func(name string) variable {
		if own := s.read(prefix + upper + "_" + name); own.value != "" {
			return own
		}
		return s.read(prefix + name)
	}
	endpoint := option("ENDPOINT")
	if given := strings.TrimSpace(s.Endpoint); given != "" {
		endpoint = variable{"the OTLP endpoint", given}
	} else if s.read("OTEL_SDK_DISABLED").is("true") {
		return nil, nil
	}
	if endpoint.value == "" || s.read("OTEL_"+upper+"_EXPORTER").is("none") {
		return nil, nil
	}
	u, err := url.Parse(endpoint.value)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("%s must be a URL that starts with http:// or https://, such as http://localhost:4318", endpoint.name)
	}
	if endpoint.name != prefix+upper+"_ENDPOINT" {
		if strings.HasSuffix(u.Path, "/v1/logs") || strings.HasSuffix(u.Path, "/v1/traces") {
			return nil, fmt.Errorf("%s is a base URL, to which /v1/logs and /v1/traces are added; leave that part out", endpoint.name)
		}
		u = u.JoinPath("v1", signal)
	}
	if v := option("PROTOCOL"); v.value != "" && !v.is("http/protobuf") {
		return nil, fmt.Errorf("%s is %q, and borescope speaks only http/protobuf, which collectors take on port 4318", v.name, v.value)
	}
	compression := option("COMPRESSION")
	if compression.value != "" && !compression.is("gzip") && !compression.is("none") {
		return nil, fmt.Errorf("%s is %q; it must be gzip or none", compression.name, compression.value)
	}
	header, err1 := parseHeaders(option("HEADERS"))
	timeout, err2 := parseTimeout(option("TIMEOUT"))
	trust, err3 := loadTLS(option("CERTIFICATE"), option("CLIENT_CERTIFICATE"), option("CLIENT_KEY"))
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	return newCollector(u, header, !compression.is("none"), timeout, trust), nil
}

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func parseHeaders(v variable) (http.Header, error) {
	header := http.Header{}
	for i, pair := range strings.Split(v.value, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		name = strings.TrimSpace(name)
		if !ok || err != nil || !headerName.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fmt.Errorf("header %d of %s is not name=value, with the value percent-encoded", i+1, v.name)
		}
		header.Add(name, value)
	}
	return header, nil
}

func parseTimeout(v variable) (time.Duration, error) {
	if v.value == "" {
		return defaultTimeout, nil
	}
	ms, err := strconv.ParseUint(v.value, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; it must be a number of milliseconds", v.name, v.value)
	}
	return time.Duration(ms) * time.Millisecond, nil
}

func loadTLS(authority, certificate, key variable) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority.value != "" {
		text, err := os.ReadFile(authority.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", authority.name, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", authority.name, authority.value)
		}
	}
	if certificate.value != "" || key.value != "" {
		pair, err := tls.LoadX509KeyPair(certificate.value, key.value)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", certificate.name, key.name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
