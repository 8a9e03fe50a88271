//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/borescope/borescope/probes"
)

// aloneFlags are for a look that needs no server, which only Linux can take.
type aloneFlags struct{}

var errNotHere = errors.New("only a process on Linux can be read; to ask a server for one, add --host or --server")

func (*aloneFlags) register(*pflag.FlagSet) {}

func (*aloneFlags) eval(context.Context, probes.EvalRequest) (probes.Evaluation, error) {
	return probes.Evaluation{}, errNotHere
}

func (*aloneFlags) goroutines(context.Context, probes.GoroutinesRequest) (probes.Goroutines, error) {
	return probes.Goroutines{}, errNotHere
}
