package source

import (
	"context"
	"path"
	"strings"
)

// A Collection is every Go file of a build that could be proven.
type Collection struct {
	Archive    []byte
	Files, Own int // how many it has, and how many of those are the program's own
	LeftOut    []LeftOut
}

// LeftOut is a file with no proof.
type LeftOut struct {
	File   string `json:"file"`
	Own    bool   `json:"own"`
	Reason string `json:"reason"`
	Advice string `json:"advice"`
}

// Collect packs the build's proven Go files.
func (l *Lookup) Collect(ctx context.Context) (c Collection, err error) {
	packer := NewPacker(l.build.Build)
	for _, name := range l.build.Files {
		if path.Ext(name) != ".go" || strings.HasPrefix(path.Base(name), "_cgo_") { // which cgo writes during the build
			continue
		}
		found, why := l.Proven(ctx, name)
		if err := ctx.Err(); err != nil {
			return c, err
		}
		own := l.build.Own(name)
		if why != nil {
			c.LeftOut = append(c.LeftOut, LeftOut{File: name, Own: own, Reason: why.Error(), Advice: l.Advice(name)})
			continue
		}
		if err := packer.Add(name, found.Text); err != nil {
			return c, err
		}
		if c.Files++; own {
			c.Own++
		}
	}
	c.Archive, err = packer.Finish()
	return c, err
}
