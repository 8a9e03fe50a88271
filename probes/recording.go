package probes

// Within limits a probe to the calls of a function that met a condition at
// their entry, and to the goroutines that those calls start.
type Within struct {
	Function string `json:"function"`
	When     string `json:"when,omitempty"`
}
