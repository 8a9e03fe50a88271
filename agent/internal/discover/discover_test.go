package discover

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestGlobsMatchPaths(t *testing.T) {
	for _, c := range []struct {
		selector, path string
		want           bool
	}{
		{"exe=shop", "/usr/bin/shop", true},
		{" EXE = shop ", "/usr/bin/shop", true},
		{"exe=shop", "/usr/bin/workshop", false},
		{"exe=shop*", "/opt/shop/bin/backup", false},
		{"exe=shop-?", "/opt/shop-2", true},
		{"exe=shop-[!2]", "/opt/shop-2", false},
		{"exe=/opt/*", "/opt/shop/bin/backup", true},
		{"exe=/opt/*", "/srv/opt/shop", false},
		{"exe=*/bin/a.b", "/usr/bin/axb", false},
		{"exe=*/bin/café", "/usr/bin/café", true},
		{"cgroup=shop.service", "/system.slice/shop.service/worker", true},
		{"cgroup=/system.slice/", "/system.slice/shop.service", true},
		{"cgroup=/system", "/system.slice/shop.service", false},
		{"cgroup=kubepods*", "/kubepods.slice/x", true},
	} {
		s, err := Select(c.selector)
		if got := matchesAny(append(s.exes, s.cgroups...), c.path); err != nil || got != c.want {
			t.Errorf("%s on %s: %v, %v", c.selector, c.path, got, err)
		}
	}
	for _, bad := range []string{"", "shop", "pid=x", "pid=-1", "exe=", "all=1", "exe=[z-a]", "namespace=", "namespace=a/b", "namespace=a,b"} {
		if _, err := Select(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestContainerAndPodComeFromTheCgroup(t *testing.T) {
	id, uid := strings.Repeat("ab12", 16), "0f3c1d2e-aaaa-4bbb-8ccc-0123456789ab"
	for path, want := range map[string][2]string{
		"/system.slice/shop.service":                                        {},
		"/kubepods/pod" + uid + "/" + id + "/pod" + strings.Repeat("1", 32): {id, uid},
		"/../../pod" + uid + "/" + id:                                       {id, uid}, // as another pod sees it
		"/docker/" + id:                                                     {id},
		"/system.slice/docker-" + id + ".scope":                             {id},
		"/machine.slice/libpod-" + id + ".scope/container":                  {id},
		"/kubepods/burstable/pod" + uid + "/" + id:                          {id, uid},
		"/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope": {id, uid},
		"/docker/" + strings.Repeat("f", 64) + "/kubepods/pod" + uid + "/" + id:                                       {id, uid},
	} {
		if container, pod := containerOf([]string{"/", path}); [2]string{container, pod} != want {
			t.Errorf("%s: got %q and %q", path, container, pod)
		}
	}
}

func TestServiceNamePrefersOurVariable(t *testing.T) {
	for environ, want := range map[string]string{
		"A=b\x00":                 "shop",
		"OTEL_SERVICE_NAME=b\x00": "b",
		"OTEL_SERVICE_NAME=b\x00BORESCOPE_SERVICE= a\r\x00":                "a",
		"BORESCOPE_SERVICE=\x00XBORESCOPE_SERVICE=c":                       "shop",
		"OTEL_RESOURCE_ATTRIBUTES=a=b, service.name = my%20shop%2C+ ,c":    "my shop,+",
		"OTEL_RESOURCE_ATTRIBUTES=service.name=a,service.name=100%":        "100%",
		"OTEL_RESOURCE_ATTRIBUTES=service.namespace=a,peer.service.name=b": "shop",
		"OTEL_RESOURCE_ATTRIBUTES=service.name=a\x00OTEL_SERVICE_NAME=b":   "b",
		"BORESCOPE_SERVICE=a\xff":                                          "a?",
	} {
		p := &Process{Path: "/bin/shop", ownService: ownService([]byte(environ))}
		p.identify(nil, nil)
		if got := p.Identity().Service; got != want {
			t.Errorf("%q: got %q", environ, got)
		}
	}
}

// shell returns a copy of sh, which no process but the test's runs.
func shell(t *testing.T, name string) string {
	data, err := os.ReadFile("/bin/sh")
	path := filepath.Join(t.TempDir(), name)
	if err == nil {
		err = os.WriteFile(path, data, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, sh, script string) (*exec.Cmd, io.WriteCloser) {
	cmd := exec.Command(sh, "-c", script)
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return cmd, stdin
}

func scanner(t *testing.T, selectors ...string) *Scanner {
	selection, _ := Select(selectors...)
	s, err := NewScanner(selection)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func expect(t *testing.T, s *Scanner, want string) {
	t.Helper()
	var got string
	for deadline := time.Now().Add(20 * time.Second); len(got) < len(want) && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		begun, ended, _ := s.Scan()
		for _, p := range ended {
			got += "-" + p.Identity().Service
			p.Close()
		}
		for _, p := range begun {
			got += "+" + p.Identity().Service
		}
	}
	if got != want {
		t.Fatalf("saw %q, want %q", got, want)
	}
}

func TestScannerFollowsStartExecAndExit(t *testing.T) {
	wrapper, app := shell(t, "wrapper"), shell(t, "app")
	s := scanner(t, "exe="+app)
	inner := fmt.Sprintf(`read x; BORESCOPE_SERVICE=again exec %s -c "read x"`, app)
	_, stdin := start(t, wrapper, fmt.Sprintf(`read x; exec %s -c '%s'`, app, inner))
	for range 2 * youngScans {
		if begun, _, _ := s.Scan(); len(begun) > 0 {
			t.Fatalf("selected %s", begun[0].Path)
		}
	}
	for _, want := range []string{"+app", "-app+again", "-again"} {
		fmt.Fprintln(stdin)
		expect(t, s, want)
	}
}

func TestPIDSelectorNamesOneProcess(t *testing.T) {
	app := shell(t, "app")
	cmd, _ := start(t, app, "read x")
	if err := os.Remove(app); err != nil {
		t.Fatal(err)
	}
	selector := fmt.Sprint("pid=", cmd.Process.Pid)
	s := scanner(t, selector)
	expect(t, s, "+app")
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	expect(t, s, "-app")
	selection, _ := Select(selector)
	if _, err := NewScanner(selection); err == nil || !strings.Contains(err.Error(), "no process") {
		t.Errorf("got %v", err)
	}
}
