package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/demo"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/source"
)

// An executable is a build that a command was given as a file.
type executable struct {
	bin  *gobin.Binary
	cat  *catalog.Catalog
	file source.Executable
}

// openExecutable reads and indexes a file. Close its bin when done.
func openExecutable(path, debugFile string) (*executable, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	e := new(executable)
	if e.bin, err = gobin.Open(f, gobin.Options{DebugFile: debugFile}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if e.cat, err = index.Build(e.bin); err == nil {
		e.file, err = index.Executable(e.bin, f, path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), e.bin.Close())
	}
	return e, nil
}

func registerSource(flags *pflag.FlagSet, dirs *[]string) {
	flags.StringArrayVar(dirs, "source", nil, "`folder` to look for source in (repeats)")
}

// lookForSource searches some folders, and wherever this machine would have the build's source.
func (e *executable) lookForSource(dirs []string) (*source.Lookup, error) {
	roots := source.Installed(dirs)
	roots.Embedded = demo.Source()
	finder, err := source.New(roots)
	if err != nil {
		return nil, err
	}
	return finder.Here(source.BuildOf(e.cat), e.file), nil
}
