package agent

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/borescope/borescope/agent/internal/spool"
	"github.com/borescope/borescope/probes"
)

// An agent that stops leaves its last counts in its data folder, since the
// server may be away, and the next agent there reports them.
func (a *Agent) talliesPath() string { return filepath.Join(a.config.Data, "tallies.json") }

func (a *Agent) saveTallies() {
	text, err := json.Marshal(a.engine.Report(true).Tallies)
	if err == nil {
		err = spool.WriteDurably(a.talliesPath(), text)
	}
	if err != nil {
		slog.Warn("the last counts were not saved, so they are lost unless the server has them", "error", err)
	}
}

func (a *Agent) restoreTallies() {
	var tallies []probes.Tally
	text, err := os.ReadFile(a.talliesPath())
	if err == nil {
		err = json.Unmarshal(text, &tallies)
	}
	if err == nil {
		a.engine.Restore(tallies)
	} else if !errors.Is(err, os.ErrNotExist) {
		slog.Warn("the counts of the last run cannot be read", "file", a.talliesPath(), "error", err)
	}
}
