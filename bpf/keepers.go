package bpf

import (
	"errors"
	"os"
	"slices"

	"github.com/borescope/borescope/internal/vm"
)

// keepEntries is how many kept values all instances share, at about 340 bytes
// each. The kernel hands them to each CPU 128 at a time, and evicts to do so.
func keepEntries(cpus int) uint32 { return uint32(max(1<<14, 512*cpus)) }

// ArmKeepers attaches the keeper sites. Values are recalled only once all are
// attached, and only those that were kept since. It leaves other sites as they are.
func (i *Instance) ArmKeepers() error {
	s := &i.sites[vm.Keeper]
	s.Lock()
	defer s.Unlock()
	if i.closed.Load() {
		return os.ErrClosed
	}
	if s.links != nil {
		return nil
	}
	if i.skipsNeededKeeper() {
		return errors.New("a keeper is left out of a function that is probed")
	}
	var err error
	if s.links, err = i.attach(i.sitesOf(vm.Keeper)); s.links == nil {
		return err
	}
	return i.runtime.control(interpreterVerbVERB_ARM_KEEPERS, i.id, 1)
}

// skipsNeededKeeper reports whether a hit could recall a value that a keeper
// which is left out would have replaced.
func (i *Instance) skipsNeededKeeper() bool {
	probed := map[int]bool{}
	for _, s := range i.program.Sites {
		probed[s.Function] = probed[s.Function] || !i.skipped(s)
	}
	return slices.ContainsFunc(i.program.Sites, func(s vm.Site) bool {
		return s.Role == vm.Keeper && i.skipped(s) && probed[s.Function]
	})
}

// DisarmKeepers makes every kept value missing at once, and removes the keepers'
// traps. Hits go on. It blocks as DisarmEntries does.
func (i *Instance) DisarmKeepers() {
	s := &i.sites[vm.Keeper]
	s.Lock()
	defer s.Unlock()
	if s.links == nil {
		return
	}
	// The control program fails only once the runtime is closed.
	_ = i.runtime.control(interpreterVerbVERB_ARM_KEEPERS, i.id, 0)
	closeLinks(s.links)
	s.links = nil
	_ = i.runtime.control(interpreterVerbVERB_FREE_KEEPS, i.id, 0)
}

// freeHints removes those of a closed instance, if it was the last of its kin. It needs the runtime's lock.
func (i *Instance) freeHints() {
	if !slices.ContainsFunc(i.program.Code, func(in vm.Insn) bool { return in.Op == vm.OpHint }) {
		return
	}
	for _, other := range i.runtime.instances {
		if other.kin == i.kin {
			return
		}
	}
	_ = i.runtime.control(interpreterVerbVERB_FREE_KEEPS, i.kin, 1) // it fails only once the runtime is closed
}
