// Package diagnosis says in a sentence what stands between a probe's hits and
// its user, and what to do. The server and `trace` both ask it, and every
// client prints the answer as it is.
//
// A sentence is about the probe's present revision, and its numbers are
// Status.RevisionCounts. Its words suit a form and a command line alike.
package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/borescope/borescope/probes"
)

// Facts are what a diagnosis is made from.
type Facts struct {
	Spec   *probes.Spec
	Status *probes.Status
	Edited bool // it has had an earlier revision
	DryRun bool // it was only checked

	Coverage  float64          // of the present revision
	NoProcess bool             // no connected agent has a process of its target
	Failure   *probes.Instance // one of the processes in which it could not be attached
	Gone      []string         // hosts that ran its target, and whose agents have gone since it was placed

	Unidentified int // how many hosts of its target have a process that their agent cannot read or name
}

// Finding is a diagnosis that is not yet addressed to anyone.
type Finding struct {
	code    probes.Code
	trouble bool
	text    string
	advice  string // a change to the probe, as a phrase that starts with its verb
}

// For words a finding for someone who may change the probe, or for someone who only reads.
func (f Finding) For(mayEdit bool) probes.Diagnosis {
	d := probes.Diagnosis{Code: f.code, Trouble: f.trouble, Text: f.text}
	switch {
	case f.advice == "":
	case mayEdit:
		d.Text += " " + strings.ToUpper(f.advice[:1]) + f.advice[1:] + "."
	default:
		d.Text += " A prober can " + f.advice + "."
	}
	return d
}

func trouble(code probes.Code, format string, args ...any) Finding {
	return Finding{code: code, trouble: true, text: fmt.Sprintf(format, args...)}
}

func fine(code probes.Code, format string, args ...any) Finding {
	return Finding{code: code, text: fmt.Sprintf(format, args...)}
}

func (f Finding) so(advice string) Finding {
	f.advice = advice
	return f
}

// Of finds the first thing in the way, from the top of the funnel.
func Of(f Facts) Finding {
	if f.DryRun {
		return fine(probes.DiagnosisDryRun, "It was only checked, and is not placed.")
	}
	switch f.Status.State {
	case probes.Paused:
		return fine(probes.DiagnosisPaused, "It is paused.").so("resume it to capture again")
	case probes.Expired:
		return fine(probes.DiagnosisExpired, "It has expired.").so("restart it to capture again")
	case probes.Done:
		limit := count(uint64(f.Spec.Limits.Snapshots), "snapshot")
		return fine(probes.DiagnosisDone, "It has reached its limit of %s.", limit).so("raise the snapshots limit to capture more")
	case probes.Failed:
		return trouble(probes.DiagnosisFailed, "It could not be attached%s.", f.where())
	case probes.Pending:
		return f.pending()
	default:
		return f.active()
	}
}

func (f *Facts) pending() Finding {
	switch {
	case !f.NoProcess && f.Failure != nil:
		return trouble(probes.DiagnosisFailed, "It could not be attached%s.", f.where())
	case !f.NoProcess:
		return fine(probes.DiagnosisAttaching, "It is being attached.")
	case len(f.Gone) > 0:
		return f.gone()
	case f.Unidentified > 0:
		return trouble(probes.DiagnosisNoProcess, "No process is known to match its target, but on %s there are some that "+
			"cannot be read, or that Kubernetes has not named. The agent there reports why, as its problem.",
			count(uint64(f.Unidentified), "host"))
	}
	return trouble(probes.DiagnosisNoProcess, "No process matches its target. It attaches when an agent reports one.")
}

// A loss that is less than one part in so many is not the first thing to mend.
const (
	fewUnevaluated = 10  // of the hits
	fewDropped     = 100 // of those stored
	fewRateLimited = 10  // of those stored
)

// Below lowCoverage a rare case is easily missed. Below fullCoverage, more than an edit's moment was spent disarmed.
const (
	lowCoverage  = 0.95
	fullCoverage = 0.999
)

func (f *Facts) active() Finding {
	c := f.Status.RevisionCounts
	met := c.Stored + c.RateLimited + c.Dropped // the hits that are known to have met the condition
	switch {
	case f.Failure != nil:
		return trouble(probes.DiagnosisPartlyFailed, "Some processes are not probed. It could not be attached%s.", f.where())
	case c.Unevaluated > 0 && (met == 0 || c.Unevaluated > c.Hits/fewUnevaluated):
		return f.unevaluated()
	case c.Dropped > 0 && f.Spec.Metric != nil:
		return trouble(probes.DiagnosisDropped, "%s could not be counted.", count(c.Dropped, "hit")).
			so("place it again, split by an expression with fewer values")
	case c.Dropped > c.Stored/fewDropped:
		return trouble(probes.DiagnosisDropped, "It has lost %s on the way.", count(c.Dropped, "snapshot")).
			so("lower the rate or the depth")
	case len(f.Gone) > 0:
		return f.gone()
	case f.Spec.Record != nil && c.RateLimited > 0 && f.Coverage < fullCoverage:
		return f.paced()
	case f.Coverage < lowCoverage:
		return f.sampled()
	case len(f.Status.Sampled) > 0 && f.Coverage < 1:
		return f.sampled()
	case c.Hits == 0:
		return f.waiting()
	case c.Filtered == c.Hits && f.Spec.Within != nil:
		return f.neverWithin()
	case met == 0 && c.Filtered > 0 && f.Spec.On == probes.OnError && f.Spec.When == "":
		return fine(probes.DiagnosisUndecided,
			"No error has been born: a statement that makes one did not finish, as when it panics, on %s.",
			count(c.Filtered, "hit"))
	case c.Filtered == c.Hits:
		return trouble(probes.DiagnosisNeverTrue, "The condition has been false on %s.", all(c.Hits, "hit")).
			so("loosen it, or wait for the case to happen")
	case met == 0 && c.Filtered > 0:
		return fine(probes.DiagnosisUndecided, "The condition was false on %s. Still in a call, or on the way here: %s.",
			count(c.Filtered, "hit"), count(c.Hits-c.Filtered, "hit"))
	case met == 0:
		return fine(probes.DiagnosisUndecided, "Still in a call, or on the way here: %s.", count(c.Hits, "hit"))
	case c.RateLimited > c.Stored/fewRateLimited:
		return f.rateLimited()
	case f.Coverage < fullCoverage:
		sampled := f.sampled()
		sampled.trouble = false
		return sampled
	}
	return f.whole()
}

func (f *Facts) where() string {
	if f.Failure == nil {
		return ""
	}
	return fmt.Sprintf(" to process %d on %s: %s", f.Failure.PID, f.Failure.Host, clause(f.Failure.Reason))
}

func (f *Facts) gone() Finding {
	if len(f.Gone) == 1 {
		return trouble(probes.DiagnosisAgentGone, "The agent on %s is not connected, so nothing is heard from its processes.", f.Gone[0])
	}
	return trouble(probes.DiagnosisAgentGone, "The agents on %s and %s are not connected, so nothing is heard from their processes.",
		f.Gone[0], count(uint64(len(f.Gone)-1), "other host"))
}

func (f *Facts) waiting() Finding {
	since := "while the probe was attached"
	if f.Edited {
		since = "since the probe was last edited"
	}
	switch f.Spec.On {
	case probes.OnError:
		passedOn := ""
		if f.Spec.Function != "" || f.Spec.FunctionPattern != "" {
			passedOn = " For those that it only wraps or passes on, probe its calls with the condition failed()."
		}
		return fine(probes.DiagnosisWaiting, "No error has been born here %s.%s%s", since, f.speculative(), passedOn)
	case probes.OnPanic:
		return fine(probes.DiagnosisWaiting, "Nothing has panicked %s.", since)
	}
	return fine(probes.DiagnosisWaiting,
		"This code has not run %s. Send a request that reaches it or, if the process hangs, look at its goroutines.", since)
}

func (f *Facts) neverWithin() Finding {
	what := "inside a call of " + f.Spec.Within.Function
	if f.Spec.Within.When != "" {
		what += " that met its condition"
	}
	if f.Spec.When != "" {
		what = "both " + what + " and true of the probe's own"
	}
	return trouble(probes.DiagnosisNeverTrue,
		"Of %s, none was %s. Work handed over through a channel is not followed, nor is a call that began before the probe was armed.",
		count(f.Status.RevisionCounts.Hits, "hit"), what).so("loosen it, or wait for the case to happen")
}

// unevaluated never calls the condition false on the hits for which it is unknown.
func (f *Facts) unevaluated() Finding {
	c := f.Status.RevisionCounts
	what := "The condition"
	if m := f.Spec.Metric; m != nil && m.Value+m.By != "" {
		what = "An expression"
	}
	why := cmp.Or(clause(f.Status.LastUnevaluated), "a value was out of reach")
	advice := "guard it in the condition, as with a nil check"
	if strings.HasSuffix(why, "for the budget") { // the traps that keep its value were disarmed
		advice = "raise its CPU budget, or test a variable that the line itself uses"
	}
	return trouble(probes.DiagnosisUnevaluated, "%s could not be read on %s: %s.", what, count(c.Unevaluated, "hit"), why).so(advice)
}

func (f *Facts) sampled() Finding {
	share := fmt.Sprintf("%g%%", math.Floor(1000*f.Coverage)/10) // downwards, so that it is never 100%
	if f.Coverage < 0.001 {
		share = "under 0.1%"
	}
	if hot := f.Status.Sampled; len(hot) > 0 {
		return trouble(probes.DiagnosisSampled,
			"To bound its cost, it is only sampled where it is hot, so a rare case can be missed there: %s.",
			strings.Join(hot, "; ")).so("raise its CPU budget, or leave that out")
	}
	return trouble(probes.DiagnosisSampled, "It was armed %s of the time, to bound its cost, so a rare case can be missed.", share).
		so("raise its CPU budget, or probe a quieter place")
}

// paced is for a recording, which is disarmed on purpose.
func (f *Facts) paced() Finding {
	advice := "add a condition to choose the call"
	if f.Spec.When != "" {
		advice = "narrow the condition, or raise the rate"
	}
	return fine(probes.DiagnosisRateLimited,
		"This is a sample: its traps are removed whenever its rate or its CPU budget is spent.").so(advice)
}

func (f *Facts) rateLimited() Finding {
	advice := "add a condition, or raise the rate"
	if f.Spec.When != "" {
		advice = "narrow the condition, or raise the rate"
	}
	over := count(f.Status.RevisionCounts.RateLimited, "hit")
	return fine(probes.DiagnosisRateLimited, "This is a sample: %s came faster than its rate allows.", over).so(advice)
}

func (f *Facts) whole() Finding {
	c := f.Status.RevisionCounts
	every, which, kept := "Every", "hit", "stored"
	if c.RateLimited+c.Dropped+c.Unevaluated > 0 {
		every = "Nearly every"
	}
	if f.Spec.When != "" || f.Spec.Within != nil {
		which = "hit that meets the condition"
	}
	if f.Spec.Metric != nil {
		kept = "counted"
	}
	return fine(probes.Fine, "%s %s is %s.%s", every, which, kept, f.speculative())
}

// speculative is a further sentence, if a probe that is otherwise always armed samples the results that the code does not test.
func (f *Facts) speculative() string {
	if len(f.Status.Sampled) == 0 {
		return ""
	}
	return " Results that the code does not test are sampled where it is hot: " + strings.Join(f.Status.Sampled, "; ") + "."
}

func clause(sentence string) string { return strings.TrimSuffix(sentence, ".") }

func count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(min(n, math.MaxInt64))) + " " + noun
}

func all(n uint64, noun string) string {
	if n == 1 {
		return "the only " + noun
	}
	return "all " + count(n, noun)
}
