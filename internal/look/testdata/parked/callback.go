//go:build callback

package main

// extern void calledBack(void);
// static inline void callBack(void) { calledBack(); }
import "C"

//export calledBack
func calledBack() { <-never }

func init() { more = append(more, func() { go func() { C.callBack() }() }) }
