// Command library is built as a shared library or a plugin.
package main

import "C"

//export Greet
func Greet() {}

func main() {}
