package property

import (
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

// The compiler does not save the argument registers around morestack in a
// function that uses none of them. Each case runs on a new, small stack.
func TestSignaturesWithUnusedArgumentsSurviveStackGrowth(t *testing.T) {
	g := newGenerator(0)
	g.printf(`package main

//go:noinline
func unused(a, b int, s string, onStack [2]int) {
	var room [1 << 16]byte
	room[opaque(0)] = 1
	line = int(room[opaque(1)])
}

func init() { calls(unused) }`)
	target := g.build(t).Start(t)
	p, c := target.Attach(probes.Spec{Function: "main.unused"}), comparer{limits: direct.Unlimited(), tally: tally{}}
	want := run[call](t, target, 0, 1)
	must(t, function{}.check(c, p.Snapshots[0], want, probes.AtCall))
	if c.tally["right"] < 3 {
		t.Errorf("the array is never in registers, but the arguments are %s", direct.RenderAll(p.Snapshots[0].Args))
	}
	t.Log(direct.RenderAll(p.Snapshots[0].Args))
}
