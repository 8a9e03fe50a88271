package builds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// SourceLookup is where source comes from when it was not uploaded.
type SourceLookup struct {
	Finder *source.Finder
	// Agent, if set, asks an agent in the same process. Its error is a sentence for the user.
	Agent func(ctx context.Context, build, file string) ([]byte, error)
}

const (
	maxCachedText = 16 << 20
	maxLookups    = 16
	maxFinding    = 8 // agents' files at once
)

type sources struct {
	SourceLookup
	finding chan struct{}

	reading  sync.Mutex                    // one archive at a time is read or merged, to bound memory
	archives source.Cache[*source.Archive] // by blob
	texts    source.Cache[source.File]     // so that a fleet's agents share one copy
	lookups  source.Cache[*source.Lookup]  // by build
}

func newSources(look SourceLookup) *sources {
	s := &sources{SourceLookup: look, finding: make(chan struct{}, maxFinding)}
	s.archives.Limit, s.texts.Limit, s.lookups.Limit = source.MaxArchive, maxCachedText, maxLookups
	return s
}

// PutSource adds the files of an archive to those that a build has. Only the
// uploader, who had the executable and its go command's cache, could prove them.
func (b *Builds) PutSource(ctx context.Context, build string, packed []byte) (*probes.BuildSource, error) {
	if !fleet.IsBuild(build) {
		return nil, notABuild(build)
	}
	b.sources.reading.Lock()
	defer b.sources.reading.Unlock()
	added, err := source.OpenArchive(build, packed)
	if err == nil {
		err = added.Verify()
	}
	if err != nil {
		return nil, problem.Invalid("", "%v", err)
	}
	var stored *probes.BuildSource
	// Sweep takes the blob of an earlier upload, and that of an attempt that loses to another server.
	err = b.records.Update(ctx, build, func(old *record) (*record, error) {
		r := old.edit()
		all, files, err := b.mergeSource(ctx, build, r.Source, added)
		if err != nil {
			return nil, err
		}
		r.Source, stored = newBlob(), &probes.BuildSource{Build: build, Files: files, Size: int64(len(all))}
		return r, b.store.PutBlob(ctx, r.Source, bytes.NewReader(all))
	})
	return stored, err
}

func (b *Builds) mergeSource(ctx context.Context, build, blob string, added *source.Archive) (all []byte, files int, err error) {
	archives := []*source.Archive{added}
	if blob != "" {
		if earlier, err := b.readArchive(ctx, build, blob); err == nil {
			archives = []*source.Archive{earlier, added}
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, 0, err
		}
	}
	if all, err = source.Merge(build, archives...); err == nil {
		added, err = source.OpenArchive(build, all)
	}
	if err != nil {
		return nil, 0, problem.Invalid("", "with what was uploaded before, %v", err)
	}
	return all, added.Len(), nil
}

// readArchive needs the lock on reading.
func (b *Builds) readArchive(ctx context.Context, build, blob string) (*source.Archive, error) {
	if archive, ok := b.sources.archives.Get(blob); ok {
		return archive, nil
	}
	var packed bytes.Buffer
	if err := b.store.ReadBlob(ctx, blob, &packed); err != nil {
		return nil, err
	}
	archive, err := source.OpenArchive(build, packed.Bytes())
	if err == nil {
		b.sources.archives.Add(blob, archive, archive.Size)
	}
	return archive, err
}

func (b *Builds) uploaded(ctx context.Context, build, blob, file string) ([]byte, error) {
	if blob == "" {
		return nil, fs.ErrNotExist
	}
	b.sources.reading.Lock()
	archive, err := b.readArchive(ctx, build, blob)
	b.sources.reading.Unlock()
	if err != nil {
		return nil, err
	}
	return archive.File(file)
}

func (b *Builds) announceSource(ctx context.Context, c chore) error {
	if session, _ := b.fleet.Locate(c.host); session != c.session {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hub.AskTime)
	defer cancel()
	_, err := b.hub.Ask(ctx, []string{c.host}, wire.Request{Build: c.build, NewSource: true})
	return err
}

func (s *sources) lookupOf(cat *catalog.Catalog) *source.Lookup {
	l, ok := s.lookups.Get(cat.Build)
	if !ok {
		l = s.Finder.Of(source.BuildOf(cat))
		s.lookups.Add(cat.Build, l, 1)
	}
	return l
}

// unproven is why a file has no proven text, as a sentence for the user.
type unproven struct{ error }

// proven returns a file that is shown to be the build's. An error that is not unproven is the store's.
func (b *Builds) proven(ctx context.Context, build, file string) (found source.File, err error) {
	s := b.sources
	blob := b.records.Get(build).edit().Source
	key := build + blob + file
	if found, ok := s.texts.Get(key); ok {
		return found, nil
	}
	found.Origin = "uploaded"
	if found.Text, err = b.uploaded(ctx, build, blob, file); errors.Is(err, fs.ErrNotExist) {
		found, err = b.lookUp(ctx, build, file, blob != "")
	}
	if err == nil {
		s.texts.Add(key, found, len(key)+len(found.Text))
	}
	return found, err
}

func (b *Builds) lookUp(ctx context.Context, build, file string, uploaded bool) (source.File, error) {
	cat, err := b.Catalog(ctx, build)
	if err != nil {
		return source.File{}, err
	}
	found, why := b.sources.lookupOf(cat).Proven(ctx, file)
	switch {
	case why == nil:
		return found, nil
	case b.sources.Agent != nil:
		text, err := b.sources.Agent(ctx, build, file)
		if err != nil {
			return source.File{}, unproven{err}
		}
		return source.File{Text: text, Origin: "this machine"}, nil
	case uploaded:
		why = fmt.Errorf("the upload left it out, and %w", why)
	}
	return source.File{}, unproven{source.Unused(file, why, source.Upload)}
}

// SourceToPlan returns a proven file for an agent. The error is a sentence for the user.
func (b *Builds) SourceToPlan(ctx context.Context, build, file string) ([]byte, error) {
	var found source.File
	var err error
	select {
	case b.sources.finding <- struct{}{}:
		found, err = b.proven(ctx, build, file)
		<-b.sources.finding
	case <-ctx.Done():
		err = ctx.Err()
	}
	switch {
	case errors.As(err, new(unproven)):
		return nil, err
	case err != nil:
		return nil, source.Unused(file, fmt.Errorf("the server could not read it (%w)", err), source.Later)
	}
	if err := source.CheckSize(file, found.Text); err != nil {
		return nil, err
	}
	return found.Text, nil
}

// SourceToShow returns a proven file, or else the likeliest text with a warning.
func (b *Builds) SourceToShow(ctx context.Context, cat *catalog.Catalog, file string) (source.File, error) {
	found, why := b.proven(ctx, cat.Build, file)
	if !errors.As(why, new(unproven)) {
		return found, why
	}
	found, err := b.sources.lookupOf(cat).Guess(ctx, file)
	switch {
	case errors.Is(err, source.ErrNotFound):
		return found, problem.NotFound("%v", err)
	case errors.Is(err, fs.ErrNotExist):
		return found, problem.NotFound("%v, or start the server with --source and a checkout", why)
	}
	found.Warning += " Probes do without it: " + why.Error() + "."
	return found, err
}
