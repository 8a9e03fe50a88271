package expr

import (
	"fmt"

	"github.com/borescope/borescope/probes"
)

// ParseList parses the expressions of a field, of which there must be at least one.
func ParseList(field string, texts []string) ([]*Expr, *probes.Refusal) {
	if len(texts) == 0 || len(texts) > MaxCount {
		detail := fmt.Sprintf("there are %d %s; give from 1 to %d", len(texts), field, MaxCount)
		return nil, &probes.Refusal{Code: probes.Invalid, Field: field, Detail: detail}
	}
	list := make([]*Expr, len(texts))
	for i, text := range texts {
		var err error
		if list[i], err = Parse(fmt.Sprintf("%s[%d]", field, i), text); err != nil {
			return nil, Refusal(err)
		}
	}
	return list, nil
}
