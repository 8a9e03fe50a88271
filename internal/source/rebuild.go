package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Go build ID is link/main/…: hashes of the inputs of the link and of package
// main. The first covers every package, so if the go command works out the same
// one from a folder, that folder builds this executable. It does so from its
// cache in well under a second, and is not let link or download.
//
// The IDs may differ for other reasons: a commit or an edit elsewhere, or the
// -ldflags that a -trimpath build does not record. A package is then still
// proven if the cache shows that it was compiled as it is now before the link,
// and its files have not changed since.

const (
	rebuildTime = 5 * time.Minute // for a cache that is cold
	slowRebuild = 5 * time.Second
	retryAfter  = 10 * time.Second
	// retryUnchanged allows for what no file shows, such as a module that has since been downloaded.
	retryUnchanged = 10 * time.Minute
)

// A proof is what the go command said of one copy of the main module.
type proof struct {
	dir          string
	began, ended time.Time
	err          error

	sameLink, sameMain bool // the inputs of each are the build's
	linkedFrom         bool // the executable was built in this very folder
	files              map[string]input
}

// An input is a file that the folder would give the compiler.
type input struct {
	path     string
	inMain   bool
	compiled time.Time // its package as it is now; zero if the cache does not say
}

// rebuilt proves a file by the build ID.
func (l *Lookup) rebuilt(ctx context.Context, file string) (File, error) {
	var why error
	for _, dir := range l.moduleFolders() {
		text, err := l.proofOf(ctx, dir, file).read(file, l.here.link)
		if err == nil {
			return File{Text: text, Origin: dir}, nil
		}
		why = cmp.Or(why, err)
	}
	return File{}, cmp.Or(why, errors.New("no copy of its module was found"))
}

// proofOf asks the go command, unless it has lately, or its last answer serves for the file or would be the same.
func (l *Lookup) proofOf(ctx context.Context, dir, file string) *proof {
	if p := l.here.proofs[dir]; p != nil {
		recent := time.Since(p.ended) < max(retryAfter, 10*p.ended.Sub(p.began))
		if _, err := p.read(file, l.here.link); recent || err == nil || p.isCurrent() {
			return p
		}
	}
	time.Sleep(2 * clockTick) // so that a file that was just written is seen to be older than the proof
	p := &proof{dir: dir, began: time.Now(), files: map[string]input{}}
	p.err = l.prove(ctx, p)
	if p.ended = time.Now(); ctx.Err() == nil {
		l.here.proofs[dir] = p
	}
	return p
}

// isCurrent reports whether nothing that the go command read has been written, added or removed since.
func (p *proof) isCurrent() bool {
	paths := map[string]bool{filepath.Join(p.dir, "go.mod"): true}
	for _, in := range p.files {
		paths[in.path], paths[filepath.Dir(in.path)] = true, true
	}
	for path := range paths {
		if !unchanged(path, p.began) {
			return false
		}
	}
	return p.err == nil && time.Since(p.ended) < retryUnchanged
}

// read returns a file's text, if the proof covers it.
func (p *proof) read(file string, link window) ([]byte, error) {
	if p.err != nil {
		return nil, p.err
	}
	in, listed := p.files[file]
	text, target, err := readLinked(in.path)
	if listed && err == nil && unchanged(target, p.began) && p.covers(in, target, link) {
		return text, nil
	}
	if listed && link.cached && !unchanged(target, link.latest) {
		return nil, fmt.Errorf("%s was written after the build", in.path)
	}
	return nil, fmt.Errorf("what is in %s now does not build this executable", p.dir)
}

func (p *proof) covers(in input, target string, link window) bool {
	switch {
	case in.inMain && p.sameMain: // a hash of the files themselves
		return true
	case p.sameLink:
		// Of other packages the link hashes only the object code, which an edit to a dead assignment leaves as it was.
		// So a sign of an edit counts. In a copy of the folder, go.mod is as new as the file.
		editedInPlace := !unchanged(target, link.latest) && unchanged(filepath.Join(p.dir, "go.mod"), link.latest)
		compiledSince := link.cached && in.compiled.After(link.latest)
		return !editedInPlace && !compiledSince
	}
	compiledBefore := !in.compiled.IsZero() && !in.compiled.After(link.earliest)
	return p.linkedFrom && compiledBefore && unchanged(target, link.earliest)
}

// A listed package is one as `go list` prints it.
type listed struct {
	ImportPath, Dir, BuildID string
	GoFiles, CgoFiles        []string
	Standard, DepOnly        bool
	Module                   struct{ Path, Version string }
}

var linkID = regexp.MustCompile(` -buildid=([\w-]+)/`)

func (l *Lookup) prove(ctx context.Context, p *proof) error {
	h, dir := l.here, p.dir
	ctx, cancel := context.WithTimeout(ctx, rebuildTime)
	defer cancel()
	if mainAction(h.BuildID) == "" {
		return errors.New("the executable has no build ID to check it by")
	}
	g, err := l.goCommand(dir)
	if err != nil {
		return err
	}
	defer time.AfterFunc(slowRebuild, func() {
		slog.Info("the go command is compiling the source, to check that it is what was built", "folder", dir)
	}).Stop()
	root, known := l.build.root()
	moved := known && !trimmed(root) && root != dir
	if moved {
		undo, err := g.pretend(root)
		if err != nil {
			return err
		}
		defer undo()
	}
	output, _, err := g.run(ctx, "list", "-e", "-deps", "-export", "-json=ImportPath,Dir,BuildID,GoFiles,CgoFiles,Standard,DepOnly,Module")
	if err != nil {
		return err
	}
	var packages []listed
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		packages = append(packages, listed{})
		if err := decoder.Decode(&packages[len(packages)-1]); err != nil {
			return err
		}
	}
	if _, commands, err := g.run(ctx, "build", "-n", "-o", os.DevNull); err == nil {
		all := linkID.FindAllSubmatch(commands, -1)
		p.sameLink = len(all) > 0 && strings.HasPrefix(h.BuildID, string(all[len(all)-1][1])+"/")
	}
	p.sameMain = slices.ContainsFunc(packages, func(pkg listed) bool {
		return !pkg.DepOnly && strings.HasPrefix(pkg.BuildID, mainAction(h.BuildID)+"/")
	})
	// Without -trimpath a name is the path that was compiled. With it, another copy could have the same package main.
	holdsExecutable := slices.Contains(slices.Collect(upFrom(h.Path)), dir)
	p.linkedFrom = !moved && (!trimmed(l.build.Main) || p.sameMain && holdsExecutable)
	for _, pkg := range slices.DeleteFunc(packages, func(pkg listed) bool { return pkg.Standard }) {
		action, _, _ := strings.Cut(pkg.BuildID, "/")
		compiled := h.timeOf(h.entry(action))
		for _, base := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
			name, at := pkg.name(base, trimmed(l.build.Main)), filepath.Join(pkg.Dir, base)
			if rel, inside := strings.CutPrefix(at, root+"/"); moved && inside {
				at = filepath.Join(dir, rel)
			}
			p.files[name] = input{path: at, inMain: !pkg.DepOnly, compiled: compiled}
		}
	}
	return nil
}

// name returns a file's name in the line table.
func (pkg listed) name(base string, trimmed bool) string {
	switch m := pkg.Module; {
	case !trimmed:
		return filepath.ToSlash(filepath.Join(pkg.Dir, base))
	case pkg.ImportPath == namedFiles:
		return "./" + base
	case m.Version != "":
		return path.Join(m.Path+"@"+m.Version+strings.TrimPrefix(pkg.ImportPath, m.Path), base)
	}
	return path.Join(pkg.ImportPath, base)
}
