package main

import "golang.org/x/sys/windows"

// A Windows console prints escape codes as text until it is asked to obey them.
func init() {
	for _, console := range []windows.Handle{windows.Stdout, windows.Stderr} {
		var mode uint32
		if windows.GetConsoleMode(console, &mode) == nil {
			_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) // since Windows 10
		}
	}
}
