package discover

import (
	"maps"
	"strings"

	"github.com/prometheus/procfs"
)

// unknownScans is how long a pod may be unknown before that is a problem: a watch is a moment behind.
const unknownScans = rotationScans

// A stray is a process in a pod that Kubernetes has not told us of.
type stray struct {
	podUID string
	since  int // a scan
}

// podsChanged reports whether Kubernetes has had news since it was last called.
func (s *Scanner) podsChanged() bool {
	if s.selection.pods == nil {
		return false
	}
	was := s.podsVersion
	s.podsVersion = s.selection.pods.Version()
	return s.podsVersion != was
}

// rename returns the selected processes whose Identity has changed. It looks at all of them, or at those that are due.
func (s *Scanner) rename(all bool) (renamed []*Process) {
	if s.selection.pods == nil {
		return nil
	}
	for pid, p := range s.selected {
		// One with no pod may yet be moved into one.
		if !all && (p.Identity().Pod != "" || !s.due(pid, p.found)) {
			continue
		}
		proc, err := s.proc.Proc(pid)
		if err != nil {
			continue
		}
		// If it still runs after its cgroups were read, they were its own, and not those of a later holder of its pid.
		if cgroups := cgroupsOf(proc); len(cgroups) > 0 && p.Alive() && p.identify(cgroups, s.selection.pods) {
			renamed = append(renamed, p)
		}
		s.notePod(pid, p.Identity().PodUID, p.Identity().Pod != "")
	}
	maps.DeleteFunc(s.strays, func(pid int, _ stray) bool {
		_, listed := s.others[pid]
		return !listed && s.selected[pid] == nil
	})
	return renamed
}

// inSelectedNamespace is false for a process whose pod is not known.
func (s *Scanner) inSelectedNamespace(proc procfs.Proc) bool {
	if len(s.selection.namespaces) == 0 || s.selection.pods == nil {
		return false
	}
	container, pod := containerOf(cgroupsOf(proc))
	if pod == "" {
		return false
	}
	names, _, known := s.selection.pods.Find(pod, container)
	// A static pod's sandbox is never known, since no status lists it. Only such a pod's UID has no dashes.
	s.notePod(proc.PID, pod, known || !strings.Contains(pod, "-"))
	return known && matchesAny(s.selection.namespaces, "/"+names.Namespace)
}

func (s *Scanner) notePod(pid int, podUID string, known bool) {
	if known || podUID == "" {
		delete(s.strays, pid)
	} else if s.strays[pid].podUID != podUID {
		s.strays[pid] = stray{podUID, s.scans}
	}
}

// longStrays returns the pods that have long been unknown, and how many processes they have.
func (s *Scanner) longStrays() (pods map[string]bool, processes int) {
	pods = map[string]bool{}
	for _, stray := range s.strays {
		if s.scans-stray.since >= unknownScans {
			pods[stray.podUID] = true
			processes++
		}
	}
	return pods, processes
}

func (s *Scanner) podProblem() string {
	if s.selection.pods == nil {
		return ""
	}
	unknown, _ := s.longStrays()
	return s.selection.pods.Problem(len(unknown))
}
