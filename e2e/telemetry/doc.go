// Package telemetry tests metric probes and export through the built binary,
// with a real Prometheus and the real OpenTelemetry SDK.
package telemetry
