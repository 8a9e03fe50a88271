package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// trustCA returns a config that trusts only the certificates in a file, or nil for no file.
func trustCA(path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// readPEM drops a byte order mark, which would hide the first block.
func readPEM(path string) ([]byte, error) {
	pem, err := os.ReadFile(path)
	return bytes.TrimPrefix(pem, []byte("\ufeff")), err
}
