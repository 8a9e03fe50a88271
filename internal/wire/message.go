// Package wire is the protocol between the server and its agents.
//
// An agent dials one WebSocket and says Hello; the server answers Welcome or
// Bye. From then on the agent sends Status, Batch, Reply and Want, and the
// server sends Desired, Ack, Request and Text. Both ends ignore fields and messages that
// they do not know, except in a Probe: a field there may narrow what is
// captured, so an agent refuses a probe that has one that it does not know.
package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
)

// Protocol rises when an agent could not run probes safely without knowing of a change. An agent whose
// number is lower than its server's may still deliver its spool, and gets no probes and no requests.
const Protocol = 2

// Message is one frame. Exactly one field is set.
type Message struct {
	Hello  *Hello  `json:"hello,omitempty"`
	Status *Status `json:"status,omitempty"`
	Batch  *Batch  `json:"batch,omitempty"`
	Reply  *Reply  `json:"reply,omitempty"`
	Want   *Want   `json:"want,omitempty"`

	Welcome *Welcome `json:"welcome,omitempty"`
	Desired *Desired `json:"desired,omitempty"`
	Ack     *Ack     `json:"ack,omitempty"`
	Request *Request `json:"request,omitempty"`
	Text    *Text    `json:"text,omitempty"`

	// Bye says why the sender is about to hang up. Receive returns it as a *ByeError.
	Bye string `json:"bye,omitempty"`

	BlobSize int `json:"blob_size,omitempty"` // set by Send
}

// Hello introduces an agent.
type Hello struct {
	Protocol int    `json:"protocol"` // if 0, Dial sets it
	Name     string `json:"name"`     // its host's, and unique in the fleet

	// Key is a random secret that the agent keeps in its data folder. It tells
	// an agent that is back from another that wants the same name.
	Key string `json:"key"`

	Labels    map[string]string `json:"labels,omitempty"`
	Version   string            `json:"version,omitempty"`
	Kernel    string            `json:"kernel,omitempty"`
	Arch      string            `json:"arch,omitempty"`
	CPUBudget float64           `json:"cpu_budget,omitempty"` // percent of a core, for each process
}

// Welcome accepts an agent. The agent answers with a full Status.
type Welcome struct {
	Protocol int `json:"protocol"`
}

// Desired changes the set of probes that an agent should run. The first on a
// connection is Full. Paused, done, expired and deleted probes are removed.
type Desired struct {
	Full    bool     `json:"full,omitempty"` // Set replaces all that the agent has
	Set     []Probe  `json:"set,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Probe is a probe as an agent needs it. The server has matched the target's
// host and labels; the agent selects processes with Wants.
//
// A plan depends on ID and Revision alone. Within a revision, ExpiresAt, Only
// and Limits.Rate (a share of a fleet-wide rate) may change.
type Probe struct {
	ID       string `json:"id"`
	Revision int    `json:"revision"`
	probes.Spec

	Anchor    string    `json:"anchor,omitempty"` // from the dry compile that accepted it
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Only      []int     `json:"only,omitempty"` // if any, the only pids to attach to

	// Unknown says what the receiver could not understand. Such a probe must not run.
	Unknown string `json:"unknown,omitempty"`
}

// UnmarshalJSON notes what it does not understand, so that one such probe does not fail a whole message.
func (p *Probe) UnmarshalJSON(text []byte) error {
	type plain Probe
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields() // it still decodes the fields that it knows
	if err := d.Decode((*plain)(p)); err != nil {
		p.Unknown = strings.TrimPrefix(err.Error(), "json: ")
	} else if !slices.Contains([]probes.At{"", probes.AtCall, probes.AtEntry}, p.At) {
		p.Unknown = fmt.Sprintf("unknown value %q of at", p.At)
	} else if !slices.Contains([]probes.On{"", probes.OnError, probes.OnPanic}, p.On) {
		p.Unknown = fmt.Sprintf("unknown value %q of on", p.On)
	}
	return nil
}

// Understood returns a *probes.Refusal for a probe from a newer server that this agent cannot obey in full.
func (p *Probe) Understood() error {
	if p.Unknown == "" {
		return nil
	}
	return &probes.Refusal{
		Code: probes.NeedsUpgrade, Detail: "the agent is too old for this probe (" + p.Unknown + "); upgrade it to the server's version",
	}
}

// Wants reports whether the probe belongs in a process of this agent.
func (p *Probe) Wants(process *probes.Process) bool {
	return p.Target.Matches(process) && (len(p.Only) == 0 || slices.Contains(p.Only, process.PID))
}
