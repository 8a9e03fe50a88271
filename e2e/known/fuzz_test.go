package known

import (
	"encoding/json"
	"errors"
	"go/scanner"
	"go/token"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/probes"
)

func tokens(text string) (list []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if literal == "" {
			literal = kind.String()
		}
		list = append(list, literal)
	}
	return list[:len(list)-1] // without the semicolon that ends a line
}

// Whatever is typed is compiled or refused, and never makes the planner fail. The
// seeds are the program's conditions, each with a name or a constant replaced by another.
func FuzzConditions(f *testing.F) {
	build, conditions := rootless.Open(f, built(f)), allConditions(f)
	build.Options.Source = sourceFiles{}
	isOperand := func(word string) bool {
		return token.IsIdentifier(word) || strings.ContainsAny(word[:1], `"0123456789`)
	}
	operands := map[string][]string{}
	for _, c := range conditions {
		operands[c.function] = append(operands[c.function], "nil", "1", `"a"`, "n", "len", "duration()")
		for _, word := range tokens(c.text) {
			if isOperand(word) {
				operands[c.function] = append(operands[c.function], word)
			}
		}
	}
	random := rand.New(rand.NewPCG(uint64(*seed), 0))
	for range 25 * *rounds {
		i := random.IntN(len(conditions))
		words, others := tokens(conditions[i].text), operands[conditions[i].function]
		if at := random.IntN(len(words)); isOperand(words[at]) {
			words[at] = others[random.IntN(len(others))]
			f.Add(uint8(i), strings.Join(words, " "), random.IntN(2) == 0)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string, watch bool) {
		spec := probes.Spec{Function: conditions[int(which)%len(conditions)].function, When: text, Log: "hit"}
		if watch {
			spec.When, spec.Watch = "", []string{text}
		}
		_, err := build.Compile(spec)
		if _, refused := errors.AsType[*probes.Refusal](err); err != nil && !refused {
			t.Fatalf("%s: %v", text, err)
		}
	})
}

// A target may change its memory while it is copied, so known types and errors' methods may meet anything.
func FuzzKnownTypes(f *testing.F) {
	build := rootless.Open(f, built(f))
	build.Stdin = "values 1 2\nerrors 1 40\n"
	result := build.Run(f, probes.Spec{FunctionPattern: `^main\.(boxed|failure)$`, At: probes.AtEntry})
	random := rand.New(rand.NewPCG(uint64(*seed), 0))
	for range 25 * *rounds {
		data := slices.Clone(result.Records[random.IntN(len(result.Records))])
		for range 1 + random.IntN(3) {
			const word = 8
			to, from := word*random.IntN(len(data)/word), word*random.IntN(len(data)/word)
			if random.IntN(2) == 0 {
				copy(data[to:][:word], data[from:]) // which makes cycles
			} else {
				data[to+random.IntN(word)] = byte(random.Uint32())
			}
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, _ := record.NewDecoder(&result.Plan.Schema).Decode(slices.Clone(data)) // an error is a fair answer
		if s == nil {
			return
		}
		text, err := json.Marshal([]any{s.Args, render.Brief(s).Args})
		fixture.Must(t, err)
		if len(text) > 300<<10 {
			t.Errorf("the values take %d bytes", len(text))
		}
	})
}
