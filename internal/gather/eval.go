package gather

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/borescope/borescope/probes"
)

// Values gathers an Evaluation. It is not safe for concurrent use.
type Values struct {
	probes.Evaluation
	expressions []string
	bytes       int
}

// NewValues starts the answer for some expressions.
func NewValues(expressions []string) *Values {
	return &Values{Evaluation: probes.Evaluation{Look: NewLook(), Items: []probes.Evaluated{}}, expressions: expressions}
}

// Add takes a process's values, or lists it as missing if they cannot be taken.
func (v *Values) Add(from probes.Looked, values []probes.Value) {
	bytes := WeighValues(values)
	switch {
	case len(values) != len(v.expressions):
		v.Missing = append(v.Missing, probes.Unread{Looked: from, Note: malformed})
	case v.bytes+bytes > AnswerBytes:
		why := probes.Note{
			Code: probes.SizeLimit, Reason: "the answer has no room for its values; lower the limits, or name a smaller part",
		}
		v.Missing = append(v.Missing, probes.Unread{Looked: from, Note: why})
	default:
		v.bytes += bytes
		v.Items = append(v.Items, probes.Evaluated{Looked: from, Values: values})
	}
}

var malformed = probes.Note{Code: probes.Malformed, Reason: "its agent's answer does not fit the question"}

// Done sorts the processes by their answers.
func (v *Values) Done() probes.Evaluation {
	sortMissing(&v.Look)
	slices.SortFunc(v.Items, func(a, b probes.Evaluated) int { return byPlace(a.ProcessID, b.ProcessID) })
	for e, expression := range v.expressions {
		groups, at := [][]int{}, map[[sha256.Size]byte]int{}
		for i, item := range v.Items {
			text, _ := json.Marshal(withoutAddresses(item.Values[e])) // plain data cannot fail
			key := sha256.Sum256(text)
			if _, known := at[key]; !known {
				at[key], groups = len(groups), append(groups, nil)
			}
			groups[at[key]] = append(groups[at[key]], i)
		}
		slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
		v.Answers = append(v.Answers, probes.Answers{Expression: expression, Groups: groups})
	}
	return v.Evaluation
}

// withoutAddresses leaves out what differs between two processes that hold the same
// thing: where it is, and how much room a slice happens to have grown.
func withoutAddresses(v probes.Value) probes.Value {
	if v.Address = ""; v.Kind == "slice" {
		v.Cap = nil
	}
	if v.Key != nil {
		v.Key = new(withoutAddresses(*v.Key))
	}
	v.Children, v.Chain = slices.Clone(v.Children), slices.Clone(v.Chain)
	for _, list := range [][]probes.Value{v.Children, v.Chain} {
		for i := range list {
			list[i] = withoutAddresses(list[i])
		}
	}
	return v
}
