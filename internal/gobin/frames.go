package gobin

import (
	"sync"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin/image"
	"github.com/borescope/borescope/internal/gobin/pcln"
)

// Frame is a call that is open at an instruction.
type Frame struct {
	Function, File   string
	Line             int
	Inlined, Wrapper bool
}

// maxInlineDepth is far above what the compiler's budget allows.
const maxInlineDepth = 256

// Frames returns the calls open at pc, innermost first, or nil outside Go
// code. For a return address, pass pc-1.
func (b *Binary) Frames(pc uint64) []Frame {
	if frames := b.frames.get(pc); frames != nil {
		return frames
	}
	frames, _ := get(b, func() []Frame { return b.framesAt(pc) })
	if frames != nil {
		b.frames.put(pc, frames)
	}
	return frames
}

func (b *Binary) framesAt(pc uint64) (frames []Frame) {
	i := b.table.Search(pc)
	if i < 0 {
		return nil
	}
	p, f := b.table.Func(i), b.fn(i)
	for range maxInlineDepth {
		file, line, node := b.position(p, pc)
		frame := Frame{Function: f.Name, File: b.path(file), Line: max(0, int(line)), Wrapper: f.Wrapper}
		if node < 0 {
			return append(frames, frame)
		}
		call := p.Call(node)
		frame.Function, frame.Inlined, frame.Wrapper = b.inlinedName(call), true, call.ID == b.wrapperID
		frames, pc = append(frames, frame), call.ParentPC
	}
	image.Failf("the inline tree of %s has a cycle", f.Name)
	return nil
}

// position reads a decoded function's arrays if it can: the tables can only be read from their start.
func (b *Binary) position(p pcln.Func, pc uint64) (file pcln.FileID, line, node int32) {
	if y := b.bodies[p.Index]; y != nil {
		if i, ok := arch.Search(y.Insts, pc); ok {
			return y.file[i], y.Line[i], y.Node[i]
		}
	}
	return p.FileAt(pc), p.Lines().At(pc), p.Inlines().At(pc)
}

// frameCache starts afresh when it is full.
type frameCache struct {
	mu sync.RWMutex
	at map[uint64][]Frame
}

const maxCachedFrames = 1 << 14

func (c *frameCache) get(pc uint64) []Frame {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.at[pc]
}

func (c *frameCache) put(pc uint64, frames []Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.at == nil || len(c.at) == maxCachedFrames {
		c.at = map[uint64][]Frame{}
	}
	c.at[pc] = frames
}

func (c *frameCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at = nil
}
