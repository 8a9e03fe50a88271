package plan

import (
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Plan is a compiled probe. It is read-only, and serves every process of its build.
type Plan struct {
	capture.Schema // of the records that Program sends

	Program   vm.Program
	Functions []Function
	Groups    []Group
	Warnings  []probes.Note
	Skipped   []probes.Skipped
	// Function is the one that a line probe is in.
	Function string
	// Anchor describes the code around a line probe; see Options.Anchor.
	Anchor string
	// Duration says that a metric's value is a time.Duration.
	Duration bool
	// Timed says that a call's duration matters, so one that outlasts its return sites is worth waiting for.
	Timed bool
}

// Function is code that a plan has sites in.
type Function struct {
	Name   string
	Offset uint64 // in the file
	Size   int
	Group  int // of its entry and its returns, or of its line
}

// Reason returns the text for a number that the kernel side recorded, or "" for 0.
func (p *Plan) Reason(n uint32) string {
	if n == 0 {
		return ""
	}
	return p.Reasons.Get(uint64(n)).Reason
}

// Traps are what an empty uprobe costs on this host.
type Traps struct{ Emulated, Stepped time.Duration }

// What the interpreter adds to a trap, roughly.
const (
	missCost     = 100 * time.Nanosecond
	recordCost   = 1000 * time.Nanosecond
	variableCost = 300 * time.Nanosecond
)

// Cost estimates one hit: the mean over its entry sites, and over its returns.
// Each copy of a line has keepers of its own, which are taken to run once for a hit.
func (p *Plan) Cost(t Traps) probes.Cost {
	var sum, count [vm.Roles]time.Duration
	for _, s := range p.Program.Sites {
		// A failing path costs a hit nothing.
		if s.Function < 0 || s.Group != p.Functions[s.Function].Group && p.Functions[s.Function].Group >= 0 {
			continue
		}
		count[s.Role]++
		if sum[s.Role] += missCost; s.Emulated {
			sum[s.Role] += t.Emulated
		} else {
			sum[s.Role] += t.Stepped
		}
	}
	miss := (sum[vm.Entry]+sum[vm.Keeper])/max(count[vm.Entry], 1) + sum[vm.Return]/max(count[vm.Return], 1)
	if p.Recording != nil { // a call passes about as many sites as the function has
		miss = 0
		for _, s := range p.Program.Sites {
			if s.Function == 0 && s.Emulated {
				miss += t.Emulated
			} else if s.Function == 0 {
				miss += t.Stepped
			}
		}
	}
	roots := 0
	for _, c := range p.Captures {
		roots = max(roots, len(c.Roots))
	}
	snapshot := miss + recordCost + time.Duration(roots)*variableCost
	if count[vm.Return] > 0 {
		snapshot += recordCost
	}
	return probes.Cost{MissNS: int64(miss), SnapshotNS: int64(snapshot)}
}
