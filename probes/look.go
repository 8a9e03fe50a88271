package probes

import "time"

// A look reads running processes from outside. It attaches nothing and stops
// nothing. There are two kinds: an Evaluation, and Goroutines.

// Look is what the answers to both kinds share.
type Look struct {
	Time time.Time `json:"time"`
	// Missing lists the target's processes that are not in the answer.
	Missing  []Unread `json:"missing"`
	Warnings []Note   `json:"warnings"`
}

// ProcessID names the process that a part of an answer is from.
type ProcessID struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

// Looked is a process that was looked at.
type Looked struct {
	ProcessID
	Service string `json:"service"`
	Build   string `json:"build"`
	PodNames
}

// Unread is a process that gave no answer, and why.
type Unread struct {
	Looked
	Note
}

// Why a look has less than was asked for; also InstanceLimit, NoDebugInfo, SizeLimit, Timeout and Unreadable.
const (
	// Moved means that a goroutine ran each time that it was read.
	Moved Code = "moved"
)

// EvalRequest asks for the present values of expressions over package variables.
// A name without a package is one of package main.
type EvalRequest struct {
	Target      Target   `json:"target"`
	Expressions []string `json:"expressions"`
	Limits      Limits   `json:"limits"` // of which Depth, Items, String and Instances apply
}

// Evaluation answers an EvalRequest.
type Evaluation struct {
	Look
	Items   []Evaluated `json:"items"`   // by host and pid
	Answers []Answers   `json:"answers"` // one for each expression
}

// Evaluated is one process's values, one for each expression.
type Evaluated struct {
	Looked
	Values []Value `json:"values"`
}

// Answers sorts the processes by what they answered for one expression.
type Answers struct {
	Expression string `json:"expression"`
	// Groups hold indexes into Items, the largest group first. Within one, the
	// values that are shown are equal but for their addresses.
	Groups [][]int `json:"groups"`
}
