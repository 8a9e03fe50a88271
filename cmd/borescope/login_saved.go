package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// loginFile holds the secret of a session. Each server has its own, so that none is sent another's.
func loginFile(server string) (string, error) {
	folder, err := os.UserConfigDir()
	return filepath.Join(folder, "borescope", "logins", url.QueryEscape(strings.ToLower(server))), err
}

func saveLogin(servers []string, secret string) error {
	for _, server := range servers {
		path, err := loginFile(server)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err == nil {
			err = os.WriteFile(path, []byte(secret+"\n"), 0o600)
		}
		if err != nil {
			return fmt.Errorf("save the sign-in: %w", err)
		}
	}
	return nil
}

// savedLogin returns the secret for the first of some replicas that has one, or "".
func savedLogin(servers []string) (string, error) {
	for _, server := range servers {
		path, err := loginFile(server)
		if err != nil {
			return "", nil //nolint:nilerr // with no home folder, nothing was saved
		}
		if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			return strings.TrimSpace(string(text)), err
		}
	}
	return "", nil
}

func forgetLogin(servers []string) error {
	for _, server := range servers {
		path, err := loginFile(server)
		if err == nil {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
