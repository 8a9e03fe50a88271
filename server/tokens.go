package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
)

// firstToken installs the token that was given, or else the one in the data folder.
func (s *Server) firstToken(ctx context.Context, role probes.Role, secret string) (_ string, err error) {
	secret = strings.TrimSpace(secret)
	// Replicas that each made their own must not revoke each other's.
	only := secret != "" || s.config.Store.Peers() == nil
	if secret == "" {
		if secret, err = savedToken(filepath.Join(s.config.Data, string(role)+".token")); err != nil {
			return "", fmt.Errorf("keep the %s token: %w", role, err)
		}
	}
	return secret, s.api.Access.SetFirst(ctx, role, secret, only)
}

func savedToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if secret := strings.Trim(string(text), " \t\r\n\uFEFF"); secret != "" {
		return secret, nil
	}
	secret := access.NewSecret()
	return secret, os.WriteFile(path, []byte(secret+"\n"), 0o600)
}
