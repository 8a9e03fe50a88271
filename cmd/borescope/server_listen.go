package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
)

// bind opens the listener, and returns its URL and how a client in this process can trust it.
func (f *serverFlags) bind(ctx context.Context) (l net.Listener, url string, trust *tls.Config, err error) {
	if (f.tlsCert == "") != (f.tlsKey == "") {
		return nil, "", nil, usagef("--tls-cert and --tls-key go together")
	}
	addr, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, "", nil, usagef("--listen takes HOST:PORT, such as 127.0.0.1:7070: %v", err)
	}
	var cert tls.Certificate
	if f.tlsCert != "" {
		chain, chainErr := readPEM(f.tlsCert)
		key, keyErr := readPEM(f.tlsKey)
		if err = errors.Join(chainErr, keyErr); err == nil {
			cert, err = tls.X509KeyPair(chain, key)
		}
		if err != nil {
			return nil, "", nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
	} else if !addr.IP.IsLoopback() && !f.insecure {
		return nil, "", nil, usagef("%s can be reached from other hosts, and tokens and snapshots would travel in clear text; "+
			"give --tls-cert and --tls-key, or --insecure-http", f.listen)
	}
	if l, err = new(net.ListenConfig).Listen(ctx, "tcp", addr.String()); err != nil {
		return nil, "", nil, err
	}
	host := addr.IP.String()
	if addr.IP == nil || addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	host = net.JoinHostPort(host, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	if f.tlsCert == "" {
		return l, "http://" + host, nil, nil
	}
	config := &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	return tls.NewListener(l, config), "https://" + host, pinned(cert), nil
}

// pinned trusts one certificate, whatever names it has, since it need not name loopback.
func pinned(cert tls.Certificate) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks more strictly
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, cert.Certificate[0]) {
				return errors.New("the certificate is not this server's")
			}
			return nil
		},
	}
}
