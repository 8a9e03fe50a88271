package dapserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
)

const (
	maxFileBytes = 16 << 20
	maxFiles     = 1000 // that are remembered
)

// sources maps a build's paths to the editor's. The server maps them the other
// way, by how they end. Where the server has a file's text, a local file stands
// for it only if it is the same; otherwise the editor is given the server's.
type sources struct {
	client *client.Client
	root   string
	local  map[string]string // by the build's path: where breakpoints in it were set

	files      map[[2]string]*file // by build, and path as it was asked for
	references []*file
}

type file struct {
	build, name string
	text        string // with no carriage returns; empty if the server has none
	doubtful    bool   // the text may not be the build's
	missing     error
	shown       *dap.Source
}

func newSources(c *client.Client, root string) *sources {
	if absolute, err := filepath.Abs(root); err == nil {
		root = absolute
	}
	return &sources{client: c, root: root, local: map[string]string{}, files: map[[2]string]*file{}}
}

func (s *sources) learn(local, inBuild string) {
	s.local[inBuild] = local
	for _, f := range s.files {
		if f.name == inBuild {
			f.shown = nil
		}
	}
}

func (s *sources) get(ctx context.Context, build, name string) *file {
	key := [2]string{build, name}
	if f := s.files[key]; f != nil {
		return f
	}
	var found struct{ File, Text, Warning string }
	f := &file{build: build, name: name}
	route := "/builds/" + url.PathEscape(build) + "/source?file=" + url.QueryEscape(name)
	if f.missing = s.client.Do(ctx, http.MethodGet, route, nil, &found); f.missing == nil {
		f.name, f.text, f.doubtful = found.File, plain(found.Text), found.Warning != ""
	}
	if len(s.files) == maxFiles {
		clear(s.files)
	}
	if f.missing == nil || isGone(f.missing) {
		s.files[key] = f
	}
	return f
}

func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// readLocal reads a Go file. The name may be a target's, so it must not lead to a device or to another computer.
func readLocal(name string) (text string, ok bool) {
	if !filepath.IsAbs(name) || strings.HasPrefix(filepath.ToSlash(name), "//") {
		return "", false
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes || filepath.Ext(name) != ".go" {
		return "", false
	}
	data, err := os.ReadFile(name)
	return plain(string(data)), err == nil
}

// differs says how a line of a local file is other than in a build, if that is known.
func (s *sources) differs(ctx context.Context, build, local string, line int) error {
	theirs := s.get(ctx, build, local)
	ours, ok := readLocal(local)
	if !ok || theirs.text == "" || theirs.doubtful || lineOf(ours, line) == lineOf(theirs.text, line) {
		return nil
	}
	return fmt.Errorf("this file is not the one that is running, whose line %d is %.100q; check out the build's revision",
		line, lineOf(theirs.text, line))
}

func lineOf(text string, n int) string {
	if lines := strings.Split(text, "\n"); n >= 1 && n <= len(lines) {
		return strings.TrimSpace(lines[n-1])
	}
	return ""
}

// show returns what an editor is to open for a file of a build.
func (s *sources) show(ctx context.Context, build, name string) *dap.Source {
	f := s.get(ctx, build, name)
	if f.shown != nil {
		return f.shown
	}
	f.shown = &dap.Source{Name: render.Text(path.Base(name)), Path: s.findLocal(ctx, f)}
	if f.shown.Path == "" {
		s.references = append(s.references, f)
		f.shown.Path, f.shown.SourceReference, f.shown.Origin = name, len(s.references), "from the borescope server"
		if f.doubtful {
			f.shown.Origin += ", and perhaps not as it was built"
		}
	}
	return f.shown
}

func (s *sources) findLocal(ctx context.Context, f *file) string {
	known := f.text != "" && !f.doubtful
	candidates := []string{s.local[f.name]}
	// With no text to compare, net/http's server.go would pass for the checkout's.
	if known || s.isOwn(ctx, f) {
		candidates = append(candidates, s.inCheckout(f.name)...)
	}
	for _, name := range append(candidates, filepath.FromSlash(f.name)) {
		if text, ok := readLocal(name); ok && (!known || text == f.text) {
			return name
		}
	}
	return ""
}

// inCheckout lists where a build's file may be: where it lies from a file that has a breakpoint, or else under the root.
func (s *sources) inCheckout(name string) (candidates []string) {
	for _, inBuild := range slices.Sorted(maps.Keys(s.local)) {
		if from, err := filepath.Rel(path.Dir(inBuild), name); err == nil {
			candidates = append(candidates, filepath.Join(filepath.Dir(s.local[inBuild]), from))
		}
	}
	for parts := strings.Split(name, "/"); len(parts) > 0; parts = parts[1:] {
		if end := path.Join(parts...); filepath.IsLocal(end) {
			candidates = append(candidates, filepath.Join(s.root, end))
		}
	}
	return candidates
}

func (s *sources) isOwn(ctx context.Context, f *file) bool {
	found, _ := client.List[catalog.File](ctx, s.client, "/builds/"+url.PathEscape(f.build)+"/files", url.Values{"q": {f.name}}, 10)
	return slices.ContainsFunc(found, func(other catalog.File) bool { return other.File == f.name && other.Own })
}

func (s *sources) byReference(reference int) *file {
	if reference < 1 || reference > len(s.references) {
		return nil
	}
	return s.references[reference-1]
}

func (s *session) source(_ context.Context, ask dap.SourceArguments) (any, error) {
	if ask.Source != nil && ask.Source.SourceReference != 0 {
		ask.SourceReference = ask.Source.SourceReference
	}
	f := s.sources.byReference(ask.SourceReference)
	if f == nil {
		return nil, errors.New("no frame has that source")
	}
	return dap.SourceResponseBody{Content: f.text, MimeType: "text/x-go"}, f.missing
}
