// Package gather puts the answers of single processes together into the answer
// to a look, and keeps it within its bounds. The server and the commands that
// need no server both use it.
package gather

import (
	"cmp"
	"slices"
	"time"

	"github.com/borescope/borescope/probes"
)

// Bounds on an answer, roughly in bytes of JSON.
const (
	ProcessBytes = 4 << 20 // of one process's stacks, and as much again of its examples
	AnswerBytes  = 24 << 20
)

// NewLook starts an answer.
func NewLook() probes.Look {
	return probes.Look{Time: time.Now().UTC(), Missing: []probes.Unread{}, Warnings: []probes.Note{}}
}

const maxWarnings = 20

// Warn adds the warnings that an answer does not have yet.
func Warn(l *probes.Look, warnings ...probes.Note) {
	for _, w := range warnings {
		if len(l.Warnings) < maxWarnings && !slices.Contains(l.Warnings, w) {
			l.Warnings = append(l.Warnings, w)
		}
	}
}

func byPlace(a, b probes.ProcessID) int {
	return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
}

func sortMissing(l *probes.Look) {
	slices.SortFunc(l.Missing, func(a, b probes.Unread) int { return byPlace(a.ProcessID, b.ProcessID) })
}
