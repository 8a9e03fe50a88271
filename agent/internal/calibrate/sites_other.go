//go:build !amd64 && !arm64

package calibrate

// The server and the clients build anywhere. Here bpf.Load fails, so these never run.
func emulated()                     {}
func stepped()                      {}
func addresses() (uintptr, uintptr) { return 0, 0 }
