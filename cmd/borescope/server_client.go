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
	servers  []string
	ca       string
	insecure bool
	json     bool

	loggedIn bool // the token is that of login
}

const defaultServerURL = "http://127.0.0.1:7070"

// pastedRoute is what follows the server in a link to the API or the dashboard.
var pastedRoute = regexp.MustCompile(`/((api/v1|probes|snapshots)(/.*)?)?$`)

func (f *clientFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.servers, "server", []string{defaultServerURL},
		"a server's `URL` (repeats, for failover); the token is BORESCOPE_TOKEN, or that of login")
	flags.StringVar(&f.ca, "tls-ca", "", "trust the certificates in this PEM `file` in place of the system's")
	flags.BoolVar(&f.insecure, "insecure-http", false, "allow clear text to a server that is not on loopback")
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

// serverURL checks one server's URL, and cuts a link down to it.
func (f *clientFlags) serverURL(typed string) (string, error) {
	u, err := url.Parse(typed)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", usagef("--server is %q; write a URL such as %s", typed, defaultServerURL)
	}
	u.Path, u.RawPath, u.RawQuery, u.Fragment = strings.TrimRight(pastedRoute.ReplaceAllString(u.Path, ""), "/"), "", "", ""
	loopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "http" && !loopback && !f.insecure {
		return "", usagef("%s would carry the token in clear text; use https://, or pass --insecure-http", u)
	}
	return u.String(), nil
}

func (f *clientFlags) connect() (*client.Client, error) { return f.connectAs(f.token) }

// token is BORESCOPE_TOKEN, or else what login saved.
func (f *clientFlags) token() (string, error) {
	if token := tokenFromEnv("BORESCOPE_TOKEN"); token != "" {
		return token, nil
	}
	token, err := savedLogin(f.servers)
	if err == nil && token == "" {
		err = usagef("run borescope login, or set BORESCOPE_TOKEN; a server that made its own keeps it in %s",
			filepath.Join(cmp.Or(defaultServerData(), "its data folder"), "admin.token"))
	}
	f.loggedIn = token != ""
	return token, err
}

// connectAs calls findToken once the servers' URLs are tidy.
func (f *clientFlags) connectAs(findToken func() (string, error)) (_ *client.Client, err error) {
	f.servers = strings.Split(strings.Trim(strings.Join(f.servers, ","), ", "), ",")
	for i, typed := range f.servers {
		if f.servers[i], err = f.serverURL(strings.TrimSpace(typed)); err != nil {
			return nil, err
		}
	}
	token, err := findToken()
	if err != nil {
		return nil, err
	}
	config, err := trustCA(f.ca)
	if err != nil {
		return nil, err
	}
	return client.New(f.servers[0], token, config, f.servers[1:]...), nil
}

func printJSON(w io.Writer, value any) error { return render.JSON(w, value, "  ") }
