package bpf

import "time"

// RecentCosts returns what the instance's last few traps cost, by the Start of their sites.
func (i *Instance) RecentCosts() map[uint32]time.Duration {
	var k interpreterInstance
	_ = i.runtime.objects.Instances.Lookup(i.id, &k) // a closed instance has none
	costs := map[uint32]time.Duration{}
	for _, trap := range k.Recent {
		if trap.Cost > 0 {
			costs[trap.Start] += time.Duration(trap.Cost)
		}
	}
	return costs
}
