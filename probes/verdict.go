package probes

// Code names a reason: for a refusal, a warning or a missing value.
type Code string

// Why a probe is refused.
const (
	Inlined       Code = "inlined"
	UnsafeABI     Code = "unsafe_abi"
	AlreadyTraced Code = "already_traced"
	NotFound      Code = "not_found"
	Ambiguous     Code = "ambiguous"
	NoCodeOnLine  Code = "no_code_on_line"
	NoTarget      Code = "no_target"
	BadExpression Code = "bad_expression"
	Redacted      Code = "redacted"
	NoDebugInfo   Code = "no_debug_info"
	NeedsUpgrade  Code = "needs_upgrade"
	Invalid       Code = "invalid"
)

// PartlyInlined warns that some calls of a function are inlined, and unseen.
const PartlyInlined Code = "partly_inlined"

// Refusal says why a probe cannot be placed, and what would work instead.
type Refusal struct {
	Code        Code     `json:"code"`
	Detail      string   `json:"detail"`
	Suggestions []string `json:"suggestions,omitempty"`

	// Field is the part of the probe at fault, such as "when" or "watch[1]",
	// and Column the character within it, from 1.
	Field  string `json:"field,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (r *Refusal) Error() string { return r.Detail }

// Note is a code with its reason in words: a warning, or why a value is missing.
type Note struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
}

// Skipped is a function that a pattern matches and that cannot be probed.
type Skipped struct {
	Function string `json:"function"`
	Code     Code   `json:"code"`
	Reason   string `json:"reason"`
}

// Cost estimates one hit of a probe, in nanoseconds of the target's time.
type Cost struct {
	MissNS     int64 `json:"miss_ns"`     // a hit that is filtered or rate-limited
	SnapshotNS int64 `json:"snapshot_ns"` // a hit that is captured
}
