// Package plan compiles a probe for one build: it gives the verdict, chooses
// the sites, and writes the program that runs at them. It needs no root, no
// kernel and no process.
//
// Start at Compile. One compiler writes the whole program, and its files are named for the stages of a hit:
//
//	place      the copies of a function or a line, or why there are none
//	anchor     whether a line is still the same in another build
//	site       the trap, the count, the condition and the token
//	view       the variables that can be seen at a site
//	recipes    the code that gets a line's variables, as package locate has proved them
//	secrets    which variables the source shows to hold one
//	capture    the record
//	dump       a copy of a stack, whose frames are planned after the hit
//	shared     the registers and routines that all sites use
//	groups     the sites that are armed together
//
// or for the kind of probe that they add:
//
//	call       an entry that is paired with its return or its panic
//	metric     a series in place of a record
//	errors     the births of errors
//	panics     every panic of the process
//	following  marks on goroutines, for the next two
//	within     only the hits inside another call
//	recording  each step of a call
//	outside    no sites: a program that reads a process from outside
//	inspect    no program: what a probe could read
//
// What needs none of the compiler's state has a package of its own: eval compiles expressions, walk copies
// values by their types, reach chooses the functions that a recording follows, and statements reads what
// each line assigns.
package plan
