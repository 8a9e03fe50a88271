package bpf

import (
	"os"
	"slices"
	"sync"

	"github.com/borescope/borescope/internal/vm"
)

// Arm attaches the entries and returns that are not attached, after checking
// that the file still holds the instructions that were planned on, and starts
// hits. Keepers are armed apart: see ArmKeepers.
func (i *Instance) Arm() error { return i.attachRoles(true, vm.Return, vm.Entry) }

// AttachEntries attaches the entry sites alone, and starts no hits. It is for BeginSurvey.
func (i *Instance) AttachEntries() error { return i.attachRoles(false, vm.Entry) }

// attachRoles leaves no trap if it fails.
func (i *Instance) attachRoles(arm bool, roles ...vm.Role) (err error) {
	defer func() {
		if err != nil {
			i.Disarm()
		}
	}()
	for _, role := range slices.Sorted(slices.Values(roles)) {
		i.sites[role].Lock()
		defer i.sites[role].Unlock()
	}
	if i.closed.Load() {
		return os.ErrClosed
	}
	for _, role := range roles {
		if i.sites[role].links != nil {
			continue
		}
		if i.sites[role].links, err = i.attach(i.sitesOf(role)); err != nil {
			return err
		}
	}
	if !arm {
		return nil
	}
	return i.runtime.control(interpreterVerbVERB_ARM, i.id, 1)
}

func (i *Instance) skipped(s vm.Site) bool { return i.skip != nil && i.skip(s) }

// sitesOf returns the sites of a role that are not left out.
func (i *Instance) sitesOf(role vm.Role) (sites []vm.Site) {
	for n := range i.program.Sites {
		if s := &i.program.Sites[n]; s.Role == role && !i.skipped(*s) {
			sites = append(sites, *s)
		}
	}
	return sites
}

// StopHits makes the entry sites start no more hits. It removes no trap, and never blocks.
func (i *Instance) StopHits() {
	_ = i.runtime.control(interpreterVerbVERB_ARM, i.id, 0) // it fails only once the runtime is closed
}

// DisarmEntries stops new hits at once, and lets open calls reach their
// returns. It blocks until the kernel has let go of the links.
func (i *Instance) DisarmEntries() { i.detach(vm.Entry) }

// DisarmCalls removes the entry and return sites at once, even while a
// DisarmEntries is blocked, abandons the open calls and frees the marks. It blocks as DisarmEntries does.
func (i *Instance) DisarmCalls() {
	var entries sync.WaitGroup
	entries.Go(i.DisarmEntries)
	i.detach(vm.Return)
	entries.Wait()
	left := i.Counters()
	if left.Open != 0 {
		_ = i.runtime.control(interpreterVerbVERB_SWEEP, i.id, 0)
	}
	if left.Marks != 0 {
		_ = i.runtime.control(interpreterVerbVERB_FREE_MARKS, i.id, 0)
	}
}

// Disarm is DisarmCalls, and removes every other trap too.
func (i *Instance) Disarm() {
	var others sync.WaitGroup
	others.Go(i.DisarmKeepers)
	i.DisarmCalls()
	others.Wait()
	i.lease.Store(nil)
}

func (i *Instance) detach(role vm.Role) {
	s := &i.sites[role]
	s.Lock()
	defer s.Unlock()
	i.StopHits()
	if role == vm.Return {
		_ = i.runtime.control(interpreterVerbVERB_DISARM_MARKS, i.id, 0) // it fails only once the runtime is closed
	}
	closeLinks(s.links)
	s.links = nil
}
