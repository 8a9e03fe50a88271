package agent

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/borescope/borescope/agent/internal/builds"
	"github.com/borescope/borescope/agent/internal/discover"
	"github.com/borescope/borescope/agent/internal/engine"
	"github.com/borescope/borescope/agent/internal/governor"
	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/display"
	"github.com/borescope/borescope/internal/gobin/debugfind"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/source"
)

// Config is what the owner of a host decides. No server can change it. Start
// from DefaultConfig: zero means zero.
type Config struct {
	Servers []string // URLs, tried in turn
	Token   string
	TLS     *tls.Config // nil for the system's roots
	// InsecureHTTP allows clear text to a server that is not on loopback.
	InsecureHTTP bool

	Name    string // unique in the fleet
	Labels  map[string]string
	Version string

	// Select names the processes that may be seen: pid=N, exe=GLOB, cgroup=GLOB, namespace=GLOB or all.
	Select []string
	// Kubernetes names processes by their pods. The API server is that of KUBECONFIG, or else of the agent's own pod.
	Kubernetes     bool
	KubernetesNode string // if it is not Name
	// Data is the folder for the spool, the agent's identity and debug info.
	Data string

	// Redact adds to the words that mark a name's value as secret. Forbid lists
	// the import paths of packages that may not be probed.
	Redact, Forbid []string
	// Display has a log template over the fields of each of some types, by the type's name.
	Display map[string]string
	// DebugDirs are searched for the debug files of stripped builds.
	DebugDirs []string
	// Debuginfod also asks the servers of DEBUGINFOD_URLS, as the other DEBUGINFOD_ variables say.
	Debuginfod bool
	// Source is more folders in which a Tracer, and the method Source, look for source.
	Source []string
	// EmbeddedSource is this program's own source, by import path.
	EmbeddedSource map[string]fs.FS

	// Budgets are in percent of one core. CPUBudget is for the probes of each
	// process, and 0 never disarms any. A probe may ask for up to MaxCPUBudget.
	CPUBudget, MaxCPUBudget, HostCPUBudget float64
	// AgentCPUBudget is for the agent's own work on snapshots, and 0 is no bound.
	AgentCPUBudget float64

	SpoolBytes int64 // of snapshots that await the server
	SendRate   int64 // bytes of snapshots a second

	// DetachAfter is how long probes outlive the connection, while nobody could stop them.
	DetachAfter time.Duration

	// PerfEvents attaches through perf events, even where uprobe_multi works.
	PerfEvents bool
}

// DefaultConfig lacks only servers, a token, selectors and a folder.
func DefaultConfig() Config {
	name, _ := os.Hostname() // Check asks for a name if there is none
	return Config{
		Name: name, CPUBudget: 1, MaxCPUBudget: 10, HostCPUBudget: 25, AgentCPUBudget: 25,
		SpoolBytes: 256 << 20, SendRate: 64 << 20, DetachAfter: 5 * time.Minute,
	}
}

// Check reports a setting that makes no sense, without touching anything.
func (c *Config) Check() error {
	for _, server := range c.Servers {
		u, err := url.Parse(server)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("the server's address, %q, must start with http:// or https://", server)
		}
		local := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
		if u.Scheme == "http" && !c.InsecureHTTP && !local {
			return fmt.Errorf("%s would carry the token and snapshots in clear text; use https://, or pass --insecure-http", server)
		}
	}
	for _, budget := range []float64{c.CPUBudget, c.MaxCPUBudget, c.HostCPUBudget, c.AgentCPUBudget} {
		if valid := budget == 0 || budget >= 0.01 && budget <= 100_000; !valid {
			return fmt.Errorf("a CPU budget is a percentage of one core from 0.01 up, or 0, and not %v", budget)
		}
	}
	switch {
	case c.Name == "":
		return errors.New("the agent needs a name")
	case c.SpoolBytes <= 0 || c.SendRate <= 0 || c.DetachAfter <= 0:
		return errors.New("the spool's size, the sending rate and the time to detach after must be above 0")
	}
	if _, err := display.Entries(c.Display); err != nil {
		return err
	}
	selection, err := discover.Select(c.Select...)
	if err == nil && !c.Kubernetes && (selection.NeedsPods() || c.KubernetesNode != "") {
		return errors.New("the selector namespace=GLOB and --kubernetes-node need --kubernetes")
	}
	return err
}

func (c *Config) engineOptions() (engine.Options, error) {
	roots := source.Installed(c.Source)
	roots.Embedded = c.EmbeddedSource
	finder, err := source.New(roots)
	debuginfod, _ := c.debuginfod()           // an agent or a trace has said what is amiss
	displays, _ := display.Entries(c.Display) // Check has reported a mistake
	return engine.Options{
		Budgets:     governor.Budgets{Process: c.CPUBudget, Max: c.MaxCPUBudget, Host: c.HostCPUBudget},
		AgentBudget: c.AgentCPUBudget,
		Builds: builds.Options{
			Dir: filepath.Join(c.Data, "dwarf"), Downloads: filepath.Join(c.Data, "downloads"),
			Redact: redact.New(c.Redact, c.Forbid), DebugDirs: c.DebugDirs, Debuginfod: debuginfod, Finder: finder,
			Display: displays,
		},
		Kernel: bpf.Options{PerfEvents: c.PerfEvents},
	}, err
}

func (c *Config) debuginfod() (_ debugfind.Settings, warnings []string) {
	if !c.Debuginfod {
		return debugfind.Settings{}, nil
	}
	return debugfind.ReadSettings(os.Getenv)
}

func lowerScheme(server string) string {
	scheme, rest, _ := strings.Cut(server, ":")
	return strings.ToLower(scheme) + ":" + rest
}
