package probes

// Line is a line of source that a probe can be put on.
type Line struct {
	Line      int        `json:"line"`
	Function  string     `json:"function"`
	Variables []Variable `json:"variables"`
}

// Variable is a name in scope at a place, before anything is attached.
type Variable struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Unavailable *Note  `json:"unavailable,omitempty"` // nil if it can be read
	// Initial says that it is unproven, and that the value with which it was passed or declared can be read.
	Initial bool `json:"initial,omitempty"`
}
