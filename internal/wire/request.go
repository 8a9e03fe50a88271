package wire

import (
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/borescope/borescope/probes"
)

// Request asks an agent about a build that it runs. One of the fields after
// Build is set. An agent answers each request once, in any order, and off its
// read loop; to one that it does not know it answers with an Error.
type Request struct {
	ID    uint64 `json:"id"`
	Build string `json:"build"`

	// Catalog asks for Reply.Catalog. The server asks one agent, once a build.
	Catalog bool `json:"catalog,omitempty"`

	// Compile asks for a dry compile, and for the already_traced check on the
	// processes of the build that the probe Wants. It is refused only if it
	// fits none of them. The probe's place is resolved already.
	Compile *Probe `json:"compile,omitempty"`

	// Lines asks for Reply.Lines of a file, named as the catalog names it.
	Lines string `json:"lines,omitempty"`

	// NewSource says that source was uploaded, so the agent should ask again for the files that it lacks.
	NewSource bool `json:"new_source,omitempty"`

	Complete *Complete  `json:"complete,omitempty"`
	Debug    *DebugFile `json:"debug,omitempty"`
	Look     *Look      `json:"look,omitempty"`
}

// Complete asks what may follow the start of an expression at a place.
type Complete struct {
	Spec       probes.Spec `json:"spec"`               // its place, resolved
	Expression string      `json:"expression"`         // such as "c.owner." or "c.ow"; empty for all in scope
	Packages   bool        `json:"packages,omitempty"` // there is no place, and package variables are in scope
}

// DebugFile offers debug info for a build. The agent gets it with FetchDebug
// and either adopts it or answers with a Refusal that says what differs.
type DebugFile struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Reply answers the Request with the same ID.
type Reply struct {
	ID uint64 `json:"id"`

	// Error means that the agent could not answer, and another may. Refusal
	// is an answer, for the user.
	Error   string          `json:"error,omitempty"`
	Refusal *probes.Refusal `json:"refusal,omitempty"`

	Warnings []probes.Note    `json:"warnings,omitempty"`
	Skipped  []probes.Skipped `json:"skipped,omitempty"`
	Cost     *probes.Cost     `json:"cost,omitempty"`
	Anchor   string           `json:"anchor,omitempty"` // opaque: the code that a line probe was placed on

	Lines       []probes.Line     `json:"lines,omitempty"`
	Completions []probes.Variable `json:"completions,omitempty"` // each name replaces the last, partial one

	// Of a Look.
	Values     []probes.Value     `json:"values,omitempty"`
	Goroutines *probes.Goroutines `json:"goroutines,omitempty"`

	Catalog []byte `json:"-"` // made by Pack
}

// MaxCatalog bounds a catalog's size once unpacked.
const MaxCatalog = 256 << 20

// Pack compresses a catalog.
func Pack(catalog any) ([]byte, error) {
	text, err := json.Marshal(catalog)
	if err != nil {
		return nil, err
	}
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err != nil {
		return nil, err
	}
	return w.EncodeAll(text, nil), w.Close()
}

// Unpack undoes Pack.
func Unpack(packed []byte, catalog any) error {
	r, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxCatalog))
	if err != nil {
		return err
	}
	defer r.Close()
	text, err := r.DecodeAll(packed, nil)
	if err != nil {
		return fmt.Errorf("unpack a catalog of at most %d bytes: %w", MaxCatalog, err)
	}
	return json.Unmarshal(text, catalog)
}
