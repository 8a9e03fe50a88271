package agent

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/borescope/borescope/agent/internal/engine"
)

// A write to the terminal from the background raises SIGTTOU again and again
// until the process stops. For this long after it continues, one may be left over.
const leftOver = 100 * time.Millisecond

// followJobControl makes Ctrl-Z, and the terminal's other ways to stop a job, detach every probe first.
func followJobControl(e *engine.Engine) (stop func()) {
	stops, continues := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var continued time.Time
		for s := range stops {
			if s != syscall.SIGTSTP && time.Since(continued) < leftOver {
				continue
			}
			signal.Notify(continues, syscall.SIGCONT)
			resume := e.Suspend()
			if len(continues) == 0 {
				// Go cannot give a signal that it has caught its default action back.
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			}
			<-continues
			signal.Stop(continues)
			drain(continues)
			drain(stops) // what came while it was detaching is spent
			continued = time.Now()
			resume()
		}
	}()
	return func() {
		signal.Stop(stops)
		close(stops)
		<-done
	}
}

func drain(c <-chan os.Signal) {
	select {
	case <-c:
	default:
	}
}
