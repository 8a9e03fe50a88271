// Package shipped tests and measures borescope on other people's servers, as
// Debian and conda-forge ship them. `make servers` runs the tests, which
// download them, and `make bench` the benchmarks.
package shipped
