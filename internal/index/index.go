// Package index makes a build's catalog from its binary.
package index

import (
	"errors"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
)

// Build lists the binary's functions with their verdicts, and its files.
func Build(b *gobin.Binary) (*catalog.Catalog, error) { return nil, errors.ErrUnsupported }
