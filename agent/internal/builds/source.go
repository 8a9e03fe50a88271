package builds

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/source"
)

// ErrNoAnswer is in the error of Options.Fetch when the server could not be asked.
var ErrNoAnswer = errors.New("the server has not answered")

const (
	maxCachedSource = 8 << 20
	// A file that a plan lacked is asked for again at waits that double, since a
	// server does not say when its checkout gains a revision, as it does of an upload.
	firstAskAgain, lastAskAgain = time.Second, 10 * time.Minute
)

// lacking is the files that plans have had to do without. It is guarded by the cache.
type lacking struct {
	names    map[string]struct{} // no more than the build has
	wake     chan struct{}       // nil until a goroutine asks for them
	arrivals int                 // how often some have come
}

// files is the source of a build, for one piece of work.
type files struct {
	build    *Build
	forPlan  *Plan // nil for an answer, which is not given again
	noAnswer bool  // then no other file is waited for
}

// Source returns the build's source, for one answer.
func (b *Build) Source() source.Files { return &files{build: b} }

func (f *files) File(name string) ([]byte, error) {
	b := f.build
	text, ok := b.cache.texts.Get(b.Hash + name)
	if ok {
		return text, nil
	}
	err := source.Unused(name, ErrNoAnswer, source.Later)
	if !f.noAnswer {
		text, err = b.fetch(name)
		f.noAnswer = errors.Is(err, ErrNoAnswer)
	}
	if err != nil && f.forPlan != nil {
		b.lack(name, f.forPlan)
	}
	return text, err
}

// fetch gets a file that is within the planner's limits.
func (b *Build) fetch(name string) (text []byte, err error) {
	if text, err = b.cache.options.Fetch(b.running, b.Hash, name); err == nil {
		err = source.Check(name, text)
	}
	if err != nil {
		return nil, err
	}
	b.cache.texts.Add(b.Hash+name, text, len(name)+len(text))
	return text, nil
}

// SourceHere looks for a file on this machine. The error is a sentence for the user.
func (b *Build) SourceHere(ctx context.Context, name string) ([]byte, error) {
	lookup, err := b.lookupHere()
	if err != nil {
		return nil, err
	}
	found, err := lookup.Proven(ctx, name)
	if err != nil {
		return nil, source.Unused(name, err, lookup.Advice(name))
	}
	return found.Text, nil
}

func (b *Build) lookupHere() (*source.Lookup, error) {
	if lookup := b.here.Load(); lookup != nil {
		return lookup, nil
	}
	r, err := b.open()
	if err != nil {
		return nil, err
	}
	defer r.release()
	defer r.keepFor(keepAfterProbe)
	// Not by r.use, which may wait for the room that the plan that wants the file is holding.
	err = Guard(func() error {
		cat, err := r.index()
		if err != nil {
			return err
		}
		exe, err := index.Executable(r.bin, r.file.exe, r.file.path)
		if err == nil {
			b.here.CompareAndSwap(nil, b.cache.options.Finder.Here(source.BuildOf(cat), exe))
		}
		return err
	})
	return b.here.Load(), err
}

// lack has a plan's file asked for until it comes.
func (b *Build) lack(name string, p *Plan) {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	p.lacksSource = true
	l := &b.lacking
	if l.wake == nil {
		l.names, l.wake = map[string]struct{}{}, make(chan struct{}, 1)
		b.cache.searches.Go(b.awaitSource)
	}
	if _, known := l.names[name]; !known {
		l.names[name] = struct{}{}
		l.raise() // it may have come since it was asked for
	}
}

// SourceMayHaveCome has the files that plans lack asked for again now.
func (b *Build) SourceMayHaveCome() {
	b.cache.mu.Lock()
	defer b.cache.mu.Unlock()
	b.lacking.raise()
}

// SourceMayHaveCome is that of every build.
func (c *Cache) SourceMayHaveCome() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.builds {
		b.lacking.raise()
	}
}

func (l *lacking) raise() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// awaitSource runs until the build has gone.
func (b *Build) awaitSource() {
	const gather = 100 * time.Millisecond // a plan's files, into one round
	for wait := firstAskAgain; ; wait = min(2*wait, lastAskAgain) {
		select {
		case <-b.running.Done():
			return
		case <-time.After(wait):
		case <-b.lacking.wake:
			wait = firstAskAgain
			time.Sleep(gather)
		}
		b.askAgain()
	}
}

// askAgain has the plans that lack source made again, if any of it has come.
func (b *Build) askAgain() {
	c := b.cache
	c.mu.Lock()
	names := slices.Collect(maps.Keys(b.lacking.names))
	c.mu.Unlock()
	asking := b.Source()
	come := slices.DeleteFunc(names, func(name string) bool {
		_, err := asking.File(name)
		return err != nil
	})
	if len(come) == 0 {
		return
	}
	c.mu.Lock()
	for _, name := range come {
		delete(b.lacking.names, name)
	}
	b.lacking.arrivals++
	c.mu.Unlock()
	slog.Info("a build has gained source", "build", b.Hash, "files", len(come))
	c.options.Changed(b)
}
