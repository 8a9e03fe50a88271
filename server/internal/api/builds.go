package api

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/builds"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/validate"
)

const (
	maxQuery     = 4096
	transferTime = 30 * time.Minute // for a debug file, source or a backup
)

// build returns the build of the path, if the caller may know of it.
func (a *API) build(c *call) (string, error) {
	build := strings.ToLower(c.param("build"))
	if !a.Builds.Seen(build, c.caller.Sees) {
		return "", builds.Missing(build)
	}
	for name, values := range c.r.URL.Query() {
		if len(values[0]) > maxQuery {
			return "", problem.Invalid(name, "%.40s is over the limit of %d bytes", name, maxQuery)
		}
	}
	return build, nil
}

func (a *API) catalog(c *call) (*catalog.Catalog, error) {
	build, err := a.build(c)
	if err != nil {
		return nil, err
	}
	return a.Builds.Catalog(c.ctx, build)
}

func (a *API) listFunctions(c *call) error {
	cat, err := a.catalog(c)
	if err != nil {
		return err
	}
	return replyRanked(c, usualLimit, func(offset, limit int) ([]catalog.Function, int) {
		return cat.SearchFunctions(catalog.Query{Text: c.query("q"), Services: a.Builds.Services(cat.Build), Offset: offset, Limit: limit})
	})
}

func (a *API) listFiles(c *call) error {
	cat, err := a.catalog(c)
	if err != nil {
		return err
	}
	return replyRanked(c, usualLimit, func(offset, limit int) ([]catalog.File, int) {
		return cat.SearchFiles(catalog.Query{Text: c.query("q"), Services: a.Builds.Services(cat.Build), Offset: offset, Limit: limit})
	})
}

// file returns the file of the query, as the build spells it.
func (a *API) file(c *call) (*catalog.Catalog, string, error) {
	cat, err := a.catalog(c)
	if err != nil {
		return nil, "", err
	}
	if c.query("file") == "" {
		return nil, "", problem.Invalid("file", "file is empty; name a file of the build")
	}
	file, refusal := cat.ResolveFile(c.query("file"))
	switch {
	case refusal == nil:
		return cat, file, nil
	case refusal.Code == probes.NotFound:
		return nil, "", &problem.Error{Status: http.StatusNotFound, Refusal: *refusal}
	}
	return nil, "", refusal
}

func (a *API) listLines(c *call) error {
	cat, file, err := a.file(c)
	if err != nil {
		return err
	}
	reply, err := a.Builds.Ask(c.ctx, wire.Request{Build: cat.Build, Lines: file})
	if err != nil {
		return err
	}
	for i := range reply.Lines {
		if reply.Lines[i].Variables == nil {
			reply.Lines[i].Variables = []probes.Variable{}
		}
	}
	return replyFixed(c, reply.Lines)
}

func (a *API) listVariables(c *call) error {
	cat, err := a.catalog(c)
	if err != nil {
		return err
	}
	line, _ := strconv.Atoi(c.query("line")) // TidyPlace refuses a file with no line
	ask := &wire.Complete{Spec: probes.Spec{
		Function: c.query("function"), File: c.query("file"), Line: line,
		Allow: []probes.Code{probes.Inlined}, Limits: probes.DefaultLimits(),
	}}
	if ask.Packages = c.query("function")+c.query("file")+c.query("line") == ""; !ask.Packages {
		if err := resolvePlace(cat, &ask.Spec); err != nil {
			return err
		}
	}
	if of := c.query("of"); of != "" {
		ask.Expression = strings.TrimSuffix(of, ".") + "."
	}
	reply, err := a.Builds.Ask(c.ctx, wire.Request{Build: cat.Build, Complete: ask})
	if err != nil {
		return err
	}
	return replyFixed(c, reply.Completions)
}

// resolvePlace writes a place in full.
func resolvePlace(cat *catalog.Catalog, spec *probes.Spec) error {
	if err := validate.TidyPlace(spec); err != nil {
		return err
	}
	resolved, refusal := cat.Resolve(*spec)
	if refusal != nil {
		return refusal
	}
	if spec.Function != "" {
		spec.Function, spec.At = resolved.Function, probes.AtCall
	} else {
		spec.File = resolved.File
	}
	return nil
}

func (a *API) getSource(c *call) error {
	cat, file, err := a.file(c)
	if err != nil {
		return err
	}
	if err := c.prepare(c.memory.findingFiles); err != nil {
		return err
	}
	found, err := a.Builds.SourceToShow(c.ctx, cat, file)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, struct {
		File    string `json:"file"`
		Text    string `json:"text"`
		Origin  string `json:"origin"`
		Warning string `json:"warning,omitempty"`
	}{file, string(found.Text), found.Origin, found.Warning})
}

func (a *API) putSource(c *call) error {
	build, err := a.build(c)
	if err != nil {
		return err
	}
	body, err := c.limitBody(source.MaxArchive)
	if err = errors.Join(err, c.extend(transferTime)); err != nil {
		return err
	}
	size := int(c.r.ContentLength)
	if size < 0 { // not known
		size = source.MaxArchive
	}
	if err := c.hold(size); err != nil {
		return err
	}
	packed, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	stored, err := a.Builds.PutSource(c.ctx, build, packed)
	if err != nil {
		return err
	}
	a.Access.Audit(c.ctx, c.caller, "source.put", build, fmt.Sprintf("%d bytes with SHA-256 %x", len(packed), sha256.Sum256(packed)))
	return c.reply(http.StatusOK, stored)
}

func (a *API) getDebug(c *call) error {
	build, err := a.build(c)
	if err != nil {
		return err
	}
	debug := a.Builds.Debug(build)
	if debug == nil {
		return problem.NotFound("no debug file was supplied for the build %.64q", build)
	}
	return c.reply(http.StatusOK, debug)
}

func (a *API) putDebug(c *call) error {
	build, err := a.build(c)
	if err != nil {
		return err
	}
	body, err := c.limitBody(builds.MaxDebugFile)
	if err = errors.Join(err, c.extend(transferTime)); err != nil {
		return err
	}
	debug, err := a.Builds.PutDebug(c.ctx, build, body)
	if err != nil {
		return err
	}
	a.Access.Audit(c.ctx, c.caller, "debug.put", build, fmt.Sprintf("%d bytes with SHA-256 %s", debug.Size, debug.SHA256))
	if !debug.Verified {
		return c.reply(http.StatusAccepted, debug)
	}
	return c.reply(http.StatusOK, debug)
}
