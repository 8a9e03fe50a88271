package main

import (
	"cmp"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
)

// clientFlags are those of every command that calls a server.
type clientFlags struct {
	server   string
	ca       string
	insecure bool
	json     bool
}

const defaultServerURL = "http://127.0.0.1:7070"

// pastedRoute is what follows the server in a link to the API or the dashboard.
var pastedRoute = regexp.MustCompile(`/((api/v1|probes|snapshots)(/.*)?)?$`)

func (f *clientFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", defaultServerURL, "the server's `URL`; the token is BORESCOPE_TOKEN")
	flags.StringVar(&f.ca, "tls-ca", "", "trust the certificates in this PEM `file` in place of the system's")
	flags.BoolVar(&f.insecure, "insecure-http", false, "allow clear text to a server that is not on loopback")
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

func (f *clientFlags) connect() (*client.Client, error) {
	// BORESCOPE_SERVER may list several for an agent, and any one will do.
	server, _, _ := strings.Cut(f.server, ",")
	u, err := url.Parse(strings.TrimSpace(server))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("--server is %q; write a URL such as %s", server, defaultServerURL)
	}
	u.Path, u.RawPath, u.RawQuery, u.Fragment = pastedRoute.ReplaceAllString(u.Path, ""), "", "", ""
	f.server = u.String()
	loopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "http" && !loopback && !f.insecure {
		return nil, usagef("%s would carry the token in clear text; use https://, or pass --insecure-http", u)
	}
	token := tokenFromEnv("BORESCOPE_TOKEN")
	if token == "" {
		return nil, usagef("set BORESCOPE_TOKEN; a server that made its own keeps it in %s", filepath.Join(cmp.Or(defaultServerData(), "its data folder"), "admin.token"))
	}
	config, err := trustCA(f.ca)
	if err != nil {
		return nil, err
	}
	return client.New(f.server, token, config), nil
}

func printJSON(w io.Writer, value any) error { return render.JSON(w, value, "  ") }
