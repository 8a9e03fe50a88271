package fleet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unique"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
)

// What one agent may report.
const (
	MaxProcesses = 10_000
	MaxInstances = 200_000
	maxText      = 2048
	maxWord      = 256

	// Kubernetes bounds a label's key and value, but not their number.
	maxPodLabels, maxLabel = 256, 317 + 63
)

var outdated = probes.Note{
	Code: probes.NeedsUpgrade, Reason: "the agent needs an upgrade to the server's version, and gets no probes until then",
}

// IsBuild reports whether text has the form of a build's hash.
var IsBuild = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

// Apply takes in what changed on a host. An error means that the agent is past a limit.
func (f *Fleet) Apply(h *Host, s *wire.Status) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hosts[h.agent.Name] != h {
		return nil
	}
	health := h.agent.Health
	err := f.apply(h, s)
	if s.Full || health != h.agent.Health || len(s.Processes)+len(s.Exited)+len(s.Instances)+len(s.Detached) > 0 {
		f.share(h.agent.Name)
	}
	if s.Full || len(s.Processes)+len(s.Exited) > 0 {
		f.unsighted.Mark(h.agent.Name)
	}
	return err
}

func (f *Fleet) apply(h *Host, s *wire.Status) error {
	if s.Full {
		f.clear(h)
	}
	if s.Health != nil {
		h.agent.Health = *s.Health
		Clip(&h.agent.Problem)
	}
	if h.agent.NeedsUpgrade {
		h.agent.Problem = outdated.Reason
	}
	for _, pid := range s.Exited {
		h.exit(pid)
	}
	for _, key := range s.Detached {
		f.detach(h, slotOf(key))
	}
	if len(s.Exited)+len(s.Processes) > 0 {
		defer f.processesChanged()
	}
	for _, p := range s.Processes {
		if p.Unavailable == nil && !IsBuild(p.Build) {
			return fmt.Errorf("the build of process %d is not a SHA-256 in hex", p.PID)
		}
		p.Host = h.agent.Name
		clipWords(&p.Service, &p.Build, &p.GoVersion, &p.ContainerID, &p.PodUID)
		clipWords(&p.Namespace, &p.Workload, &p.WorkloadKind, &p.Pod, &p.Container)
		p.PodLabels = clipLabels(p.PodLabels)
		Clip(&p.Executable)
		if p.Unavailable != nil {
			note := *p.Unavailable
			clipWords((*string)(&note.Code))
			Clip(&note.Reason)
			p.Unavailable = &note
		}
		if h.agent.NeedsUpgrade {
			p.Unavailable = &outdated // so that nothing is placed in it, or asked of it
		}
		if h.processes[p.PID] = p; len(h.processes) > MaxProcesses {
			return fmt.Errorf("an agent may report up to %d processes; select fewer", MaxProcesses)
		}
	}
	for _, i := range s.Instances {
		clipWords(&i.Probe, (*string)(&i.State), (*string)(&i.Code))
		Clip(&i.Reason)
		key := slotOf(i.InstanceKey)
		i.PID = 0
		f.detach(h, key)
		f.count(i, 1)
		if h.instances[key] = unique.Make(i); len(h.instances) > MaxInstances {
			return fmt.Errorf("an agent may report up to %d instances", MaxInstances)
		}
	}
	return nil
}

// Clip bounds a sentence from an agent.
func Clip(text *string) { clip(text, maxText) }

// clipLabels leaves out what is past the limits.
func clipLabels(labels map[string]string) map[string]string {
	maps.DeleteFunc(labels, func(key, value string) bool { return len(key)+len(value) > maxLabel })
	if len(labels) <= maxPodLabels {
		return labels
	}
	kept := make(map[string]string, maxPodLabels)
	for _, key := range slices.Sorted(maps.Keys(labels))[:maxPodLabels] {
		kept[key] = labels[key]
	}
	return kept
}

func clipWords(words ...*string) {
	for _, w := range words {
		clip(w, maxWord)
	}
}

func clip(text *string, size int) {
	if len(*text) > size {
		*text = strings.ToValidUTF8((*text)[:size], "") + "…"
	}
}
