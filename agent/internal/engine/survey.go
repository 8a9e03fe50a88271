package engine

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/agent/internal/governor"
)

const (
	// maxSurvey ends a survey that its allowance has not.
	maxSurvey = 100 * time.Millisecond
	// Traps that take less than this share of the time hold no one up, however busy the host.
	slightCost = 0.01
	// maxThreads bounds the threads whose waits are read.
	maxThreads = 256
)

// A survey is the count with which a run's turn begins: see governor.Gaps.
type survey struct {
	over   <-chan time.Time // nil if there is none under way
	before cpuTimes
	slight bool // the last one cost so little that waits for a CPU need not be read
}

// cpuTimes is how long a process's threads have run, and have waited for a CPU.
type cpuTimes struct{ ran, waited time.Duration }

func readCPUTimes(pid int) (total cpuTimes) {
	tasks, err := os.Open(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		return total // it has ended
	}
	defer tasks.Close()
	threads, _ := tasks.Readdirnames(maxThreads)
	for _, thread := range threads {
		t := readSchedstat(int(tasks.Fd()), thread)
		total.ran += t.ran
		total.waited += t.waited
	}
	return total
}

// readSchedstat takes three system calls, where package os would take over twice
// as many, for each thread twice a turn. A thread that has ended has no times.
func readSchedstat(tasks int, thread string) cpuTimes {
	fd, err := unix.Openat(tasks, thread+"/schedstat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return cpuTimes{}
	}
	defer func() { _ = unix.Close(fd) }()
	var text [64]byte
	n, _ := unix.Read(fd, text[:])
	fields := strings.Fields(string(text[:max(n, 0)]))
	if len(fields) < 2 {
		return cpuTimes{}
	}
	ran, _ := strconv.ParseInt(fields[0], 10, 64)
	waited, _ := strconv.ParseInt(fields[1], 10, 64)
	return cpuTimes{time.Duration(ran), time.Duration(waited)}
}

// prepareSurvey does what is slow, before there are traps to pay for.
func (r *run) prepareSurvey() {
	if !r.survey.slight {
		r.survey.before = readCPUTimes(r.process.PID)
	}
}

func (r *run) beginSurvey() {
	r.kernel.BeginSurvey()
	r.survey.over = time.After(maxSurvey)
}

// endSurvey stops the count, if there is one. The caller attaches or detaches
// what is next, which is more urgent, and then calls record.
func (r *run) endSurvey() (record func()) {
	if r.survey.over == nil {
		return func() {}
	}
	r.survey.over = nil
	counted := r.kernel.EndSurvey()
	return func() {
		s := governor.Survey{Calls: counted.Calls, Length: counted.Length, Silence: counted.Silence, Busy: counted.Spent}
		slight := counted.Spent.Seconds() < slightCost*counted.Length.Seconds()
		if !slight && !r.survey.slight {
			// On a busy host a target waits for a CPU in proportion to what it runs, traps included.
			before, after := r.survey.before, readCPUTimes(r.process.PID)
			share := float64(counted.Spent) / float64(max(after.ran-before.ran, counted.Spent, 1))
			s.Busy += time.Duration(share * float64(max(after.waited-before.waited, 0)))
		}
		r.survey.slight = slight
		r.mu.Lock()
		defer r.mu.Unlock()
		r.meter.advance(time.Now())
		r.meter.gaps.Survey(s, !r.pairs)
	}
}
