package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/borescope/borescope/probes"
)

func probePath(id string) string { return "/probes/" + url.PathEscape(id) }

// CreateProbe places a probe, or with dryRun only checks it. spec is a
// probes.Spec, whose limits must all be set, or any other JSON for one.
func (c *Client) CreateProbe(ctx context.Context, spec any, dryRun bool) (p probes.Probe, err error) {
	err = c.Do(ctx, http.MethodPost, "/probes?dry_run="+strconv.FormatBool(dryRun), spec, &p)
	return p, err
}

// Probes lists all probes, newest first.
func (c *Client) Probes(ctx context.Context) ([]probes.Probe, error) {
	return List[probes.Probe](ctx, c, "/probes", nil, 0)
}

// Probe reads a probe.
func (c *Client) Probe(ctx context.Context, id string) (p probes.Probe, err error) {
	err = c.Do(ctx, http.MethodGet, probePath(id), nil, &p)
	return p, err
}

// PatchRevision applies a JSON Merge Patch, provided that the probe is still at a revision. With 0, any will do.
func (c *Client) PatchRevision(ctx context.Context, id string, revision int, patch any) (p probes.Probe, err error) {
	path := probePath(id)
	if revision != 0 {
		path += "?if_revision=" + strconv.Itoa(revision)
	}
	err = c.Do(ctx, http.MethodPatch, path, patch, &p)
	return p, err
}

// DeleteProbe removes a probe and its snapshots.
func (c *Client) DeleteProbe(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, probePath(id), nil, nil)
}

// Instances lists a probe's state in each process.
func (c *Client) Instances(ctx context.Context, id string) ([]probes.Instance, error) {
	return List[probes.Instance](ctx, c, probePath(id)+"/instances", nil, 0)
}

// Snapshots returns a probe's newest snapshots, newest first, or with 0 all of them.
func (c *Client) Snapshots(ctx context.Context, id string, most int) ([]probes.Snapshot, error) {
	return List[probes.Snapshot](ctx, c, probePath(id)+"/snapshots", nil, most)
}

// Search is Snapshots, of those that match a search.
func (c *Client) Search(ctx context.Context, id, search string, most int) ([]probes.Snapshot, error) {
	return List[probes.Snapshot](ctx, c, probePath(id)+"/snapshots", url.Values{"q": {search}}, most)
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, ask probes.NewToken) (t probes.Token, err error) {
	err = c.Do(ctx, http.MethodPost, "/tokens", ask, &t)
	return t, err
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]probes.Token, error) {
	return List[probes.Token](ctx, c, "/tokens", nil, 0)
}

// DeleteToken revokes a token.
func (c *Client) DeleteToken(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, "/tokens/"+url.PathEscape(id), nil, nil)
}

// PutDebug supplies a build's debug file.
func (c *Client) PutDebug(ctx context.Context, build string, file io.Reader) (d probes.DebugFile, err error) {
	err = c.send(ctx, http.MethodPut, "/builds/"+url.PathEscape(build)+"/debug", "application/octet-stream", file, into(&d))
	return d, err
}

// PutSource adds an archive to a build's source.
func (c *Client) PutSource(ctx context.Context, build string, archive []byte) (s probes.BuildSource, err error) {
	err = c.send(ctx, http.MethodPut, "/builds/"+url.PathEscape(build)+"/source", "application/zip", bytes.NewReader(archive), into(&s))
	return s, err
}

// Backup copies the server's store.
func (c *Client) Backup(ctx context.Context, to io.Writer) (size int64, err error) {
	err = c.send(ctx, http.MethodGet, "/backup", "", nil, func(body io.Reader) (err error) {
		size, err = io.Copy(to, body)
		return err
	})
	return size, err
}
