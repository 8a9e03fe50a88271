// Package stuck tests eval and goroutines as users meet them: over REST, and from the command line.
package stuck
