package bpf

// RecentTraps counts the instance's last few traps, by the Start of their sites.
func (i *Instance) RecentTraps() map[uint32]int {
	var k interpreterInstance
	_ = i.runtime.objects.Instances.Lookup(i.id, &k) // a closed instance has none
	traps := map[uint32]int{}
	for _, start := range k.Recent {
		if start != 0 {
			traps[start-1]++
		}
	}
	return traps
}
