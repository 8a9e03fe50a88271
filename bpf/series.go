package bpf

import (
	"unsafe"

	"github.com/borescope/borescope/internal/vm"
)

// Series returns what a metric probe has aggregated so far, also after Close.
func (i *Instance) Series() []vm.Series {
	i.finalMu.Lock()
	defer i.finalMu.Unlock()
	if i.final != nil {
		return i.finalSeries
	}
	var all []vm.Series
	for number := range i.seriesCount() {
		var s vm.Series
		if i.runtime.objects.Series.Lookup(interpreterSeriesKey{Instance: i.id, Number: number}, unsafe.Pointer(&s)) == nil {
			all = append(all, s)
		}
	}
	return all
}

// seriesCount includes the series of other labels, which has number 0.
func (i *Instance) seriesCount() uint32 {
	var k interpreterInstance
	_ = i.runtime.objects.Instances.Lookup(i.id, &k) // it is there until it is closed
	return 1 + uint32(min(k.Series, vm.MaxSeries))
}

func (i *Instance) freeSeries(all []vm.Series) {
	_ = i.runtime.control(interpreterVerbVERB_LEAVE, i.id, 0) // it fails only once the runtime is closed
	if len(all) == 0 {
		return
	}
	// Some of these are not there: a label that lost a race, or an unused number.
	for _, s := range all {
		_ = i.runtime.objects.Labels.Delete(struct {
			vm.SeriesLabel
			Instance uint64
		}{s.Label(), uint64(i.id)})
	}
	for number := range i.seriesCount() {
		_ = i.runtime.objects.Series.Delete(interpreterSeriesKey{Instance: i.id, Number: number})
	}
}
