package probes

// Value is a variable or a part of one. It is right, or Unavailable says why
// it is missing.
type Value struct {
	Name string `json:"name,omitempty"`
	Type string `json:"type,omitempty"` // as Go spells it
	Kind string `json:"kind,omitempty"` // as reflect.Kind prints it

	Value  *string `json:"value,omitempty"`  // always text; points to "" for an empty string
	Base64 string  `json:"base64,omitempty"` // in place of Value, for contents that are not UTF-8

	Address string `json:"address,omitempty"`
	Cycle   bool   `json:"cycle,omitempty"` // leads back to a value above it
	Nil     bool   `json:"nil,omitempty"`
	// IsError marks a result of another type than error, such as *MyError, that is a failure unless it is nil.
	IsError bool `json:"is_error,omitempty"`

	Key      *Value  `json:"key,omitempty"` // of a map's entry
	Children []Value `json:"children,omitempty"`
	// Synthetic says that Kind and Children are what the value means, and not the fields of its type.
	Synthetic bool `json:"synthetic,omitempty"`

	Len       *int64 `json:"len,omitempty"` // the real length, whatever was captured
	Cap       *int64 `json:"cap,omitempty"`
	Closed    *bool  `json:"closed,omitempty"` // of a channel
	Truncated bool   `json:"truncated,omitempty"`

	Display string  `json:"display,omitempty"` // as a Go programmer would print it
	Chain   []Value `json:"chain,omitempty"`   // the errors that an error wraps, outermost first

	Unavailable *Note `json:"unavailable,omitempty"`
	// Initial, beside Unproven, is the value with which the variable was passed or declared.
	Initial *Value `json:"initial,omitempty"`
	// DeclaredAt, on an initial value, is the line of that declaration. It tells variables of one name apart.
	DeclaredAt int `json:"declared_at,omitempty"`
}

// Why a value is missing; also Redacted and NoDebugInfo.
const (
	OptimizedOut  Code = "optimized_out"
	Unproven      Code = "unproven"
	Freed         Code = "freed"
	FloatRegister Code = "float_register"
	Unreadable    Code = "unreadable"
	DepthLimit    Code = "depth_limit"
	SizeLimit     Code = "size_limit"
)
