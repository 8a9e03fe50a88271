package bpf

import "time"

// A Survey is a count of calls, timed by the kernel.
type Survey struct {
	Calls   uint64
	Length  time.Duration
	Silence time.Duration // the longest time without a call
	Spent   time.Duration
}

// BeginSurvey starts to count the calls that reach the entry sites, armed or not.
// One that is not a hit costs little more than its trap.
func (i *Instance) BeginSurvey() { _ = i.runtime.control(interpreterVerbVERB_SURVEY, i.id, 1) }

// EndSurvey returns what was counted since BeginSurvey.
func (i *Instance) EndSurvey() Survey {
	var k interpreterInstance
	// Neither fails before the instance is closed.
	_ = i.runtime.control(interpreterVerbVERB_SURVEY, i.id, 0)
	_ = i.runtime.objects.Instances.Lookup(i.id, &k)
	s := k.Survey
	return Survey{
		Calls: s.Calls, Length: time.Duration(s.Ended - s.Began), Silence: time.Duration(s.Silence), Spent: time.Duration(s.Spent),
	}
}
