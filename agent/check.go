package agent

import (
	"time"

	"github.com/borescope/borescope/agent/internal/calibrate"
	"github.com/borescope/borescope/bpf"
)

// TryKernel does what an agent does as it starts: it loads the interpreter and
// fires uprobes on this process. It returns what the cheapest and the dearest
// kind of trap cost, or an error that names what is missing.
func (c *Config) TryKernel() (emulated, stepped time.Duration, err error) {
	kernel, err := bpf.Load(bpf.Options{PerfEvents: c.PerfEvents})
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = kernel.Close() }() // which removes the uprobes too
	traps, _, err := calibrate.Traps(kernel)
	return traps.Emulated, traps.Stepped, err
}
