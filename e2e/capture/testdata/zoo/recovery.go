package main

// After a recovered panic, a function goes on in code that it also reaches without one, with a frame that is not the same.

//go:noinline
func tidy(round int) { sink = round }

//go:noinline
func tariff(fail bool, price float64) float64 {
	if fail {
		panic("no tariff")
	}
	return price
}

// resume defers in a loop, so the runtime makes its deferred calls.
//
//go:noinline
func resume(fail bool, rounds int) (float64, float32) {
	stage := 1
	for i := 0; i < rounds; i++ {
		defer tidy(i)
	}
	defer func() { recover() }()
	early := tariff(false, 9.5)
	small := float32(tariff(false, 0.25))
	use(stage)
	late := tariff(fail, 2.5)
	stage = 2
	use(stage, early, small, late)
	return early, small
}

// unwind has variables that one deferred call changes before the next runs.
//
//go:noinline
func unwind(fail bool, n int) (total int) {
	stage := 1
	defer tidy(n)
	defer func() {
		use(stage, n, total)
		stage, n, total = 5, 6, 7
	}()
	total = 3
	tariff(fail, 1)
	return total + stage
}

func init() {
	scenes["unwind"] = func() {
		unwind(false, 2)
		defer func() { recover() }()
		unwind(true, 2)
	}
	scenes["resume"] = func() {
		resume(false, 1)
		resume(true, 1)
	}
}
