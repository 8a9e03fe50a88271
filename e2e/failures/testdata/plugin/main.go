package main

func Call(f func()) { f() }

func main() {}
