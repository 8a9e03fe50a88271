package builds

import (
	"bufio"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"io"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/fleet"
	"github.com/borescope/borescope/server/internal/hub"
	"github.com/borescope/borescope/server/internal/problem"
)

// MaxDebugFile bounds an upload.
const MaxDebugFile = 4 << 30

type file struct {
	Blob string    `json:"blob"`
	Time time.Time `json:"time"`
}

// PutDebug takes a debug file for a build. Only an agent, which has the
// executable, can prove that the two belong together. If none runs the build
// yet, as in a release pipeline, the file is kept unverified for the first that does.
func (b *Builds) PutDebug(ctx context.Context, build string, from io.Reader) (*probes.DebugFile, error) {
	if !fleet.IsBuild(build) {
		return nil, notABuild(build)
	}
	debug, err := b.receive(ctx, build, from)
	if err != nil {
		return nil, err
	}
	if hosts := b.fleet.Running(build); len(hosts) > 0 {
		refusal, err := b.verify(ctx, hosts, debug)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			return nil, refusal
		}
		debug.Verified = true
	}
	err = b.records.Update(ctx, build, func(old *record) (*record, error) {
		r := old.edit()
		if r.Debug != nil && r.Debug.Verified && !debug.Verified {
			if r.Debug.SHA256 != debug.SHA256 {
				return nil, problem.Invalid("", "the build has a verified debug file, and no agent runs it now to check this other one")
			}
			debug.Verified = true
		}
		r.Debug = new(*debug)
		return r, nil
	})
	return debug, err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func (b *Builds) receive(ctx context.Context, build string, from io.Reader) (*probes.DebugFile, error) {
	body := bufio.NewReader(from)
	if magic, _ := body.Peek(len(elf.ELFMAG)); string(magic) != elf.ELFMAG {
		return nil, problem.Invalid("",
			"this is not an ELF file; send the unstripped executable or its debug file as it is, not in an archive or a form")
	}
	var size counter
	sum, blob := sha256.New(), newBlob()
	if err := b.store.PutBlob(ctx, blob, io.TeeReader(body, io.MultiWriter(sum, &size))); err != nil {
		return nil, err
	}
	debug := &probes.DebugFile{Build: build, SHA256: hex.EncodeToString(sum.Sum(nil)), Size: int64(size)}
	// If this file is here already, Sweep takes the other copy.
	return debug, b.files.Set(ctx, debug.SHA256, &file{blob, time.Now().UTC()})
}

func (b *Builds) verify(ctx context.Context, hosts []string, debug *probes.DebugFile) (*probes.Refusal, error) {
	ctx, cancel := context.WithTimeout(ctx, hub.DebugTime)
	defer cancel()
	reply, err := b.hub.Ask(ctx, hosts, wire.Request{Build: debug.Build, Debug: &wire.DebugFile{SHA256: debug.SHA256, Size: debug.Size}})
	if err != nil {
		return nil, err
	}
	return reply.Refusal, nil
}

// offer hands one agent a build's debug file. The first answer settles an unverified one.
func (b *Builds) offer(ctx context.Context, c chore) error {
	debug := b.Debug(c.build)
	if session, _ := b.fleet.Locate(c.host); debug == nil || debug.SHA256 != c.debug || session != c.session {
		return nil
	}
	refusal, err := b.verify(ctx, []string{c.host}, debug)
	if err != nil {
		return err
	}
	if refusal != nil {
		b.log.Warn("an agent refused a debug file", "agent", c.host, "build", c.build, "reason", refusal.Detail)
	}
	return b.records.Update(ctx, c.build, func(old *record) (*record, error) {
		if old == nil || old.Debug == nil || old.Debug.SHA256 != c.debug || old.Debug.Verified {
			return old, nil
		}
		r := old.edit()
		r.Debug = new(*old.Debug)
		if r.Debug.Verified = refusal == nil; refusal != nil {
			r.Debug.Refused = refusal.Detail
		}
		return r, nil
	})
}

// Debug describes a build's debug file, or returns nil.
func (b *Builds) Debug(build string) *probes.DebugFile {
	if r := b.records.Get(build); r != nil {
		return r.Debug
	}
	return nil
}

// ReadDebug copies out the debug file with this hash.
func (b *Builds) ReadDebug(ctx context.Context, sum string, to io.Writer) error {
	f := b.files.Get(sum)
	if f == nil {
		return problem.NotFound("there is no debug file %.64q", sum)
	}
	return b.store.ReadBlob(ctx, f.Blob, to)
}
