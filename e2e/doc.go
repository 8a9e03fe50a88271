// Package e2e holds the tests and benchmarks that go through the built binary.
// Package rig starts what they need, and testdata has the programs that they probe.
package e2e
