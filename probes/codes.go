package probes

// Every Code is declared in this package: here, or beside Refusal or Value.

// Why a probe does not run in a process, or a process cannot be probed.
const (
	AttachFailed  Code = "attach_failed" // through no fault of the probe
	Changed       Code = "changed"       // in this build, the line may be other code
	HostFull      Code = "host_full"
	InstanceLimit Code = "instance_limit" // other processes were chosen
	Unsupported   Code = "unsupported"    // nothing in the build can be probed
)

// Warnings about a probe that is accepted.
const (
	BudgetCapped   Code = "budget_capped"   // the agent allows less than it asks for
	OtherFolder    Code = "other_folder"    // only the file's base name fits the path given
	Unchecked      Code = "unchecked"       // no agent could check it on one of the builds
	UnknownRuntime Code = "unknown_runtime" // calls that panic are reported late
	Untested       Code = "untested"        // the build is from a newer Go
	WrapperOnly    Code = "wrapper"         // a generated wrapper, which direct calls do not pass
)

// Why the API does not serve a request.
const (
	AgentUnavailable    Code = "agent_unavailable"
	Conflict            Code = "conflict"
	Forbidden           Code = "forbidden"
	Internal            Code = "internal"
	Malformed           Code = "malformed"
	MethodNotAllowed    Code = "method_not_allowed"
	NotWebSocket        Code = "not_websocket"
	ProviderUnavailable Code = "provider_unavailable" // of sign-in
	StoreFull           Code = "store_full"
	StoreUnavailable    Code = "store_unavailable"
	Timeout             Code = "timeout"
	TooLarge            Code = "too_large"
	TooMany             Code = "too_many"
	Unauthorized        Code = "unauthorized"
)

// What a Diagnosis says of a probe.
const (
	DiagnosisAgentGone    Code = "agent_gone"
	DiagnosisAttaching    Code = "attaching"
	DiagnosisDone         Code = "done"
	DiagnosisDropped      Code = "dropped"
	DiagnosisDryRun       Code = "dry_run"
	DiagnosisExpired      Code = "expired"
	DiagnosisFailed       Code = "failed"
	DiagnosisNeverTrue    Code = "never_true"
	DiagnosisNoProcess    Code = "no_process"
	DiagnosisPartlyFailed Code = "partly_failed"
	DiagnosisPaused       Code = "paused"
	DiagnosisRateLimited  Code = "rate_limited"
	DiagnosisSampled      Code = "sampled"
	DiagnosisUndecided    Code = "undecided"
	DiagnosisUnevaluated  Code = "unevaluated"
	DiagnosisWaiting      Code = "waiting"
)
