package source

import (
	"cmp"
	"context"
	"fmt"
	"path"
)

// Upload is the advice for a user of a server.
const Upload = "run `borescope upload-source EXECUTABLE` where it was built"

// Later is the advice when the server could not be asked.
const Later = "the agent will ask for it again"

// Unused is the error of Files for a file with no proof.
func Unused(name string, why error, advice string) error {
	return fmt.Errorf("the source of %s is not used, as %w; %s", path.Base(name), why, advice)
}

// Files returns the lookup as the planner asks for it, for a user who can pass --source.
func (l *Lookup) Files(ctx context.Context) Files {
	return Func(func(name string) ([]byte, error) {
		found, err := l.Proven(ctx, name)
		if err != nil {
			return nil, Unused(name, err, l.Advice(name))
		}
		if err := Check(name, found.Text); err != nil {
			return nil, err
		}
		return found.Text, nil
	})
}

// Advice returns what would give this machine a file.
func (l *Lookup) Advice(file string) string {
	if _, ok := l.build.standard(file); ok {
		return fmt.Sprintf("run `GOTOOLCHAIN=%s go version` to fetch it", l.build.toolchain())
	}
	if dep, ok := l.build.dependency(file); ok {
		m, _ := l.build.module(dep.module)
		if m = *cmp.Or(m.Replace, &m); m.Sum != "" {
			return fmt.Sprintf("run `go mod download %s@%s` into a clean module cache", m.Path, m.Version)
		}
	}
	return "build it again, or pass `--source DIR` with the source as it was built"
}
