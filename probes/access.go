package probes

import "time"

// Role says what a token may do.
type Role string

// A viewer reads; a prober also manages probes; an admin also manages tokens
// and debug files. An agent's token only connects agents.
const (
	RoleViewer Role = "viewer"
	RoleProber Role = "prober"
	RoleAdmin  Role = "admin"
	RoleAgent  Role = "agent"
)

// NewToken asks for a token.
type NewToken struct {
	Name       string   `json:"name"`
	Role       Role     `json:"role"`
	TTL        string   `json:"ttl,omitempty"`        // without it, the token does not expire
	Services   []string `json:"services,omitempty"`   // the only ones that a viewer or a prober may see
	Namespaces []string `json:"namespaces,omitempty"` // likewise; with services, both must hold
	Host       string   `json:"host,omitempty"`       // the only name that an agent may take
}

// Token is a credential, or a person who has signed in through the provider.
type Token struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Role       Role      `json:"role"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	Services   []string  `json:"services,omitempty"`
	Namespaces []string  `json:"namespaces,omitempty"`
	Host       string    `json:"host,omitempty"`
	Subject    string    `json:"subject,omitempty"` // only of a person: the provider's ID for them

	Secret string `json:"token,omitempty"` // only when it has just been made
}

// Caller is who is calling.
type Caller struct {
	Name       string    `json:"name"`
	Role       Role      `json:"role"`
	Services   []string  `json:"services,omitempty"`
	Namespaces []string  `json:"namespaces,omitempty"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"` // of the session or the token

	Secret string `json:"token,omitempty"` // only when a command line has just signed in
}

// Event is an entry of the audit log.
type Event struct {
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"` // the name of the token or the person
	Token   string    `json:"token"` // its ID
	Address string    `json:"address,omitempty"`
	Action  string    `json:"action"`
	Object  string    `json:"object,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}
