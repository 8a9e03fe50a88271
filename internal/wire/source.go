package wire

// MaxWants is how many of an agent's Wants may await their Text.
const MaxWants = 8

// Want asks the server for a source file of a build that the agent runs.
type Want struct {
	ID    uint64 `json:"id"`
	Build string `json:"build"`
	File  string `json:"file"` // as the line table names it
}

// Text answers the Want with the same ID.
type Text struct {
	ID uint64 `json:"id"`

	// Missing is a sentence for the user: why there is no proven text, and what would help.
	Missing string `json:"missing,omitempty"`
	Data    []byte `json:"-"`
}
