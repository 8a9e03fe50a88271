// Package record turns the records that a plan's program sends into snapshots.
// A record is copies of a target's memory, so no length or pointer in it is trusted.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// maxPendingBytes bounds the entries that wait for their calls to end.
const maxPendingBytes = 64 << 20

// Decoder decodes the records of one instance, in the order of the ring. It is
// not safe for concurrent use.
type Decoder struct {
	schema       *capture.Schema
	pending      map[uint64]*record // by call
	pendingBytes int
	assembler    *Assembler // for the records of a recording that come to Decode
}

// NewDecoder returns a decoder for an instance of the plan that has this schema.
func NewDecoder(schema *capture.Schema) *Decoder {
	return &Decoder{schema: schema, pending: map[uint64]*record{}, assembler: NewAssembler(schema)}
}

// Decode returns the snapshot that a record completes, without the fields that
// name its probe and process, or nil. An error stands for one dropped hit. The
// decoder keeps data.
func (d *Decoder) Decode(data []byte) (*probes.Snapshot, error) {
	if d.schema.Recording != nil {
		return d.assemble(data)
	}
	r, err := parse(d.schema, data)
	if err != nil {
		return nil, err
	}
	switch r.Kind {
	case vm.KindWhole:
		return d.complete(r, nil)
	case vm.KindEntry:
		if d.pendingBytes+r.size > maxPendingBytes {
			return nil, errors.New("too many captured calls are open at once")
		}
		d.pending[r.Call] = r
		d.pendingBytes += r.size
		return nil, nil
	default:
	}
	entry := d.take(r.Call)
	switch {
	case entry == nil: // flushed, or dropped above
		return nil, nil
	case r.Kind == vm.KindLost:
		return nil, errors.New("the kernel had no room for another open call")
	}
	r.start = entry
	return d.complete(entry, r)
}

func (d *Decoder) complete(start, end *record) (*probes.Snapshot, error) {
	if start.layout.Event == capture.Birth && end != nil && end.Kind != vm.KindReturned {
		return nil, fmt.Errorf("%w, in %v", ErrUnborn, start.firstFrame().frames)
	}
	if lacksError(start, end) {
		return nil, fmt.Errorf("an error's birth was not seen to its end, in %v", start.firstFrame().frames)
	}
	return d.snapshot(start, end), nil
}

func (d *Decoder) take(call uint64) *record {
	entry := d.pending[call]
	if entry != nil {
		delete(d.pending, call)
		d.pendingBytes -= entry.size
	}
	return entry
}

// Flush returns the open calls that began before a time, as unfinished.
func (d *Decoder) Flush(before time.Time) []*probes.Snapshot {
	snapshots := d.flushRecordings(before)
	for _, call := range slices.Sorted(maps.Keys(d.pending)) {
		if d.pending[call].at.Before(before) {
			snapshots = append(snapshots, d.snapshot(d.take(call), &record{Header: vm.Header{Kind: vm.KindUnfinished}}))
		}
	}
	return snapshots
}

// snapshot decodes the start of a hit and, for a call, its end.
func (d *Decoder) snapshot(start, end *record) *probes.Snapshot {
	stack := start.stack()
	s := &probes.Snapshot{
		Time: start.at.UTC(), Stack: make([]probes.Frame, len(stack)), StackTruncated: start.Flags&(vm.FlagMoreStack|vm.FlagBare) != 0,
	}
	for i := range stack {
		s.Stack[i] = stack[i].Frame
	}
	s.Function, s.File, s.Line = s.Stack[0].Function, s.Stack[0].File, s.Stack[0].Line
	if d.schema.Runtime.GoID != 0 && int64(start.Goroutine) > 0 { // a system stack has a negative one
		s.Goroutine = start.Goroutine
	}
	if at := start.layout.Span; at != nil && start.block != nil && start.word(*at)|start.word(*at+8) != 0 {
		ids := start.block[*at:][:capture.SpanBytes]
		s.TraceID, s.SpanID = fmt.Sprintf("%x", ids[:16]), fmt.Sprintf("%x", ids[16:])
	}
	if end != nil {
		outcomes := map[vm.Kind]probes.Outcome{vm.KindReturned: probes.Returned, vm.KindPanicked: probes.Panicked}
		s.Outcome = cmp.Or(outcomes[end.Kind], probes.Unfinished)
		if s.DurationNS = int64(end.Duration); s.Outcome != probes.Unfinished {
			s.Time = end.at.UTC() // which is after the entry's capture, so that the span holds all that the call did
		}
		if s.Outcome == probes.Returned && end.block != nil {
			s.ReturnLine = int(end.word(capture.ReturnLineAt))
		}
	}
	reportEvent(s, start, end)
	frames := start.frameVariables(stack)
	groups := d.groups(start, end, frames)
	s.Args, s.Locals, s.Results, s.Watches = groups[capture.Args], groups[capture.Locals], groups[capture.Results], groups[capture.Watches]
	if v := groups[capture.Panic]; len(v) > 0 {
		s.Panic = &v[0]
	}
	if v := groups[capture.Error]; len(v) > 0 {
		s.Error = &v[0]
	}
	if frames != nil {
		addFrameVariables(s, start.layout.Dump.Own, frames)
	}
	hideSecretsOfStack(s, start.layout, frames, s.Watches, groups[capture.Message])
	if end != nil && end.layout != nil && end.layout.Tells {
		hideFailures(s, groups[capture.Message])
	}
	s.Message = d.schema.Redact.Text(message(d.schema.Template, groups[capture.Message]))
	return s
}

// groups decodes the roots of a hit's records into the parts of its snapshot, and those of its frames along with them.
func (d *Decoder) groups(start, end *record, frames []frameRoots) map[capture.Group][]probes.Value {
	roots, present := start.roots(end), start.layout.Groups
	if end != nil && end.layout != nil {
		roots = append(roots, end.roots(nil)...)
		present = slices.Concat(present, end.layout.Groups)
	}
	all := slices.Clip(roots)
	for _, frame := range frames {
		all = append(all, frame.roots...)
	}
	decodeRoots(all)

	groups := d.unfinished()
	for _, group := range present {
		groups[group] = []probes.Value{}
	}
	putInGroups(groups, roots)
	return groups
}

// putInGroups puts decoded roots in their groups.
func putInGroups(groups map[capture.Group][]probes.Value, roots []*pendingRoot) {
	for _, s := range roots {
		if list := groups[s.root.Group]; s.root.Initial {
			s.value.DeclaredAt = s.root.DeclaredAt
			list[s.root.Index].Initial = &s.value
		} else if s.root.Index < len(list) {
			list[s.root.Index] = s.value
		} else {
			groups[s.root.Group] = append(list, s.value)
		}
	}
}

// unfinished returns the watches and the log's values as they stand until a
// record has them.
func (d *Decoder) unfinished() map[capture.Group][]probes.Value {
	never := &probes.Note{Code: probes.Unreadable, Reason: "it needs the end of the call, which was not seen"}
	groups := map[capture.Group][]probes.Value{}
	for _, text := range d.schema.Watches {
		groups[capture.Watches] = append(groups[capture.Watches], probes.Value{Name: text, Unavailable: never})
	}
	groups[capture.Message] = slices.Repeat([]probes.Value{{Unavailable: never}}, max(len(d.schema.Template)-1, 0))
	return groups
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("malformed record: "+format, args...)
}
