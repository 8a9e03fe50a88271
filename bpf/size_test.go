package bpf

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/cilium/ebpf"
)

// The kernel charges maps to the cgroup that made them, and cannot reclaim them.
func TestTheManifestHasRoomForTheMapsOfALargeHost(t *testing.T) {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("making maps needs root")
	}
	manifest, err := os.ReadFile("../deploy/kubernetes/agent.yaml")
	if err != nil {
		t.Fatal(err)
	}
	mebibytes := func(kind string) int {
		n, _ := strconv.Atoi(string(regexp.MustCompile(kind + `: \{.*memory: (\d+)Mi`).FindSubmatch(manifest)[1]))
		return n
	}
	const restingHeap, busyHeap = 32, 384 // the second is where the collector starts to work harder
	for _, cpus := range []int{16, 64, 256, 512} {
		maps := mapBytes(t, cpus) >> 20
		t.Logf("%d CPUs: %d MiB of maps", cpus, maps)
		if cpus <= 256 && maps+restingHeap > mebibytes("requests") || maps+2*busyHeap > mebibytes("limits") {
			t.Errorf("with %d CPUs the maps take %d MiB, which the manifest leaves too little room for", cpus, maps)
		}
	}
}

func mapBytes(t *testing.T, cpus int) (total int) {
	spec, err := new(Runtime).spec(Options{}, cpus)
	if err != nil {
		t.Fatal(err)
	}
	for name, mapSpec := range spec.Maps {
		m, err := ebpf.NewMap(mapSpec)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		info, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", m.FD()))
		size, _ := strconv.Atoi(string(regexp.MustCompile(`memlock:\s*(\d+)`).FindSubmatch(info)[1]))
		total += size
		_ = m.Close()
	}
	return total
}
