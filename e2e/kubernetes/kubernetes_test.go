// Package kubernetes tests the agent against a real API server.
package kubernetes

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/cluster"
	"github.com/borescope/borescope/e2e/internal/manual"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/otlptest"
	"github.com/borescope/borescope/probes"
)

// A node has an agent with the manifests' account, and the workload shop in staging and in prod.
type node struct {
	*rig.Rig
	cluster       *cluster.Cluster
	collector     *otlptest.Receiver
	lab           string // the executable, which no exe= selector matches
	staging, prod *cluster.Pod
}

// The steps share one control plane, which is slow to start, and each leaves what the next needs.
func TestAnAgentOnANode(t *testing.T) {
	r := rig.Empty(t)
	n := &node{Rig: r, cluster: cluster.Start(r), collector: otlptest.Start(t), lab: r.Path("lab")}
	rig.CopyFile(t, r.Install("lab"), n.lab)
	n.cluster.Kubectl("apply", "--validate=strict", "-k", "deploy/kubernetes")
	var yaml string
	for _, namespace := range []string{"staging", "prod", "vault"} {
		yaml += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", namespace)
		yaml += cluster.Workload("Deployment", namespace, "shop", "node-1")
	}
	n.cluster.Apply(yaml + cluster.Workload("StatefulSet", "staging", "ledger", "node-1") + cluster.Workload("Deployment", "prod", "far", "node-2"))
	n.staging, n.prod = n.startPod("staging", "shop"), n.startPod("prod", "shop")
	n.startPod("vault", "shop")
	r.StartServer("--otlp-endpoint", n.collector.URL)
	r.Agent = n.startAgent("Node-1", "borescope-agent")

	n.processesAreNamed()
	n.theManualsExamplesRun()
	n.theDashboardKeepsToANamespace()
	n.aProbeFollowsLabels()
	n.theAPIServerGoesAway()
	n.mistakesAreExplained()
	r.Agent.Stop()
}

func (n *node) startAgent(name, account string) *rig.Child {
	cmd := n.Borescope(n.AgentArgs("--kubernetes", "--select", "namespace=stag*", "--select", "namespace=prod", "--name", name, "--data", n.Path(name))...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+n.cluster.Kubeconfig("borescope", account))
	return n.Run(cmd)
}

func (n *node) startPod(namespace, workload string, env ...string) *cluster.Pod {
	cmd := exec.Command(n.lab)
	cmd.Env = env
	return n.cluster.StartPod(namespace, workload, cmd)
}

// awaitListed waits until the processes are just these: service, namespace, kind, workload and container, in order.
func (n *node) awaitListed(want ...string) {
	n.T.Helper()
	rig.Eventually(n.T, fmt.Sprintf("the processes to be %q", want), func() (got []string) {
		for _, p := range n.Processes() {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(p.Service, p.Namespace, p.WorkloadKind, p.Workload, p.Container)), " "))
		}
		slices.Sort(got)
		return got
	}, func(got []string) bool { return slices.Equal(got, want) })
}

func (n *node) awaitProblem(agent, part string) {
	n.T.Helper()
	rig.Eventually(n.T, fmt.Sprintf("the problem of %s to be %q", agent, part), func() []probes.Agent {
		return rig.List[probes.Agent](n.Rig, "/agents")
	}, func(all []probes.Agent) bool {
		return slices.ContainsFunc(all, func(a probes.Agent) bool {
			return a.Name == agent && strings.Contains(a.Problem, part) && (a.Problem == "") == (part == "")
		})
	})
}

const (
	books       = "books staging StatefulSet ledger app"
	prodShop    = "shop prod Deployment shop app"
	stagingShop = "shop staging Deployment shop app"
)

func (n *node) processesAreNamed() {
	n.startPod("staging", "ledger", "OTEL_RESOURCE_ATTRIBUTES=team=money,service.name=books")
	n.awaitListed(books, prodShop, stagingShop)
	n.awaitProblem("Node-1", "")

	probe := n.Create(rig.JSON{"target": rig.JSON{"service": "shop", "namespace": "staging"}, "function": "Cart.Add"})
	defer probe.Delete()
	probe.Instance(n.staging.PID, probes.Active)
	n.prod.Ask("add 1")
	n.staging.Ask("add 1")
	want := probes.PodNames{Namespace: "staging", Workload: "shop", WorkloadKind: "Deployment", Pod: n.staging.Name, Container: "app"}
	if s := probe.Snapshots(1)[0]; s.PodNames != want || s.Service != "shop" || n.Traps(n.prod.PID) != 0 {
		n.T.Errorf("the snapshot is of %s in %+v, and prod has %d traps", s.Service, s.PodNames, n.Traps(n.prod.PID))
	}
	rig.Until(n.T, "a span", func() bool { return len(n.collector.Spans()) > 0 })
	for key, value := range map[string]string{
		"k8s.namespace.name": "staging", "k8s.deployment.name": "shop", "k8s.pod.name": n.staging.Name, "k8s.container.name": "app",
	} {
		if got := n.collector.Spans()[0].Attribute[key]; got != value {
			n.T.Errorf("the span's %s is %q, want %q", key, got, value)
		}
	}
}

func (n *node) theManualsExamplesRun() {
	prelude := fmt.Sprintf("borescope() { %q \"$@\"; }\n", rig.Binary(n.T))
	cmd := n.Command("bash", "-euxo", "pipefail", "-c", prelude+strings.Join(manual.Blocks(n.T, "kubernetes.md", "sh"), ""))
	cmd.Env = append(cmd.Env, "BORESCOPE_SERVER="+n.URL)
	shell := n.Run(cmd)
	if shell.Wait() != 0 || !strings.Contains(shell.Stdout(), n.staging.Name) {
		n.T.Fatalf("the examples failed, or listed no pod:\n%s", shell.Stdout())
	}
	words := strings.Fields(shell.Stdout())
	cmd = n.Borescope("ps", "--json", "--server", n.URL)
	cmd.Env = append(cmd.Env, "BORESCOPE_TOKEN="+words[len(words)-1]) // the last example makes a token
	ps := n.Run(cmd)
	ps.Wait()
	var seen []probes.Process
	rig.Must(n.T, json.Unmarshal([]byte(ps.Stdout()), &seen))
	if len(seen) != 2 || seen[0].Namespace != "staging" || seen[1].Namespace != "staging" {
		n.T.Errorf("a token for staging sees %+v", seen)
	}
	for _, p := range rig.List[probes.Probe](n.Rig, "/probes") {
		rig.Call[any](n.Rig, 204, "DELETE", "/probes/"+p.ID, nil)
	}
}

func (n *node) theDashboardKeepsToANamespace() {
	playwright := n.Command("npm", "run", "--silent", "e2e", "--", "--config", "e2e/kubernetes.config.ts")
	playwright.Dir = filepath.Join(rig.Root(), "web")
	playwright.Env = append(playwright.Env, "BORESCOPE_SERVER="+n.URL, "NO_COLOR=1")
	if output, err := playwright.CombinedOutput(); err != nil {
		n.T.Fatalf("Playwright: %v (`make test` installs it and Chromium)\n%s", err, output)
	}
}

func (n *node) aProbeFollowsLabels() {
	canary := n.Create(rig.JSON{"target": rig.JSON{"pod_labels": rig.JSON{"track": "canary"}}, "function": "Cart.Add", "allow": []string{"no_target"}})
	defer canary.Delete()
	n.cluster.Kubectl("-n", "prod", "label", "--overwrite", "pod", n.prod.Name, "track=canary")
	canary.Instance(n.prod.PID, probes.Active)
	n.prod.Ask("add 1")
	canary.Counts(1)
	n.cluster.Kubectl("-n", "prod", "label", "pod", n.prod.Name, "track-")
	rig.Until(n.T, "the probe to leave the pod", func() bool { return n.Traps(n.prod.PID) == 0 })
}

func (n *node) theAPIServerGoesAway() {
	waiting := func(target rig.JSON) *rig.Probe {
		return n.Create(rig.JSON{"target": target, "function": "Cart.Add", "allow": []string{"no_target"}})
	}
	inStaging, byFile := waiting(rig.JSON{"namespace": "staging"}), waiting(rig.JSON{"service": "lab"})
	n.cluster.SetAway(true)
	n.awaitProblem("Node-1", "Kubernetes API server")
	n.cluster.Apply(cluster.Workload("Deployment", "staging", "late", "node-1") + cluster.Workload("Deployment", "staging", "later", "node-1"))
	n.startPod("staging", "later")
	late := n.cluster.StartPod("staging", "late", exec.Command(n.Install("lab"))) // which exe= selects
	n.awaitListed("", books, prodShop, stagingShop)

	// What was known still works, and so does what does not depend on a pod.
	inStaging.Instance(n.staging.PID, probes.Active)
	if traps := n.Traps(late.PID); traps != 0 {
		n.T.Errorf("a process whose pod is not known has %d traps", traps)
	}
	unnamed := waiting(rig.JSON{"workload": "late"})
	unnamed.Await("the outage to be named", func(p probes.Probe) bool { return strings.Contains(p.Diagnosis.Text, "Kubernetes has not named") })
	unnamed.Delete()
	byPID := waiting(rig.JSON{"pid": late.PID})
	byPID.Instance(late.PID, probes.Active)
	late.Ask("add 1")

	n.cluster.SetAway(false)
	n.awaitListed(books, "late staging Deployment late app", "later staging Deployment later app", prodShop, stagingShop)
	n.awaitProblem("Node-1", "")
	inStaging.Instance(late.PID, probes.Active)
	late.Ask("add 1")
	if both := byPID.Snapshots(2); both[0].Pod != "" || both[1].Pod != late.Name || byFile.Now().Counts.Hits != 0 {
		n.T.Errorf("the snapshots are of %+v and %+v; the file's name has %+v", both[0].PodNames, both[1].PodNames, byFile.Now().Counts)
	}

	// A process that outlives its pod's object keeps its names. The relabelling shows that the deletion has been seen.
	n.cluster.Kubectl("-n", "staging", "delete", "pod", late.Name, "--force")
	n.cluster.Kubectl("-n", "prod", "label", "pod", n.prod.Name, "seen=yes")
	rig.Until(n.T, "the label", func() bool { return len(rig.List[probes.Process](n.Rig, "/processes?pod_label=seen%3Dyes")) == 1 })
	n.awaitListed(books, "late staging Deployment late app", "later staging Deployment later app", prodShop, stagingShop)
	for _, p := range []*rig.Probe{inStaging, byFile, byPID} {
		p.Delete()
	}
}

func (n *node) mistakesAreExplained() {
	n.cluster.Kubectl("-n", "borescope", "create", "serviceaccount", "nobody")
	n.startAgent("no-role", "nobody")
	n.startAgent("no-such-node", "borescope-agent")
	n.awaitProblem("no-role", "ClusterRole")
	n.awaitProblem("no-such-node", "set --kubernetes-node")

	for says, flags := range map[string][]string{"need --kubernetes": {"--select", "namespace=a"}, "does not exist": {"--kubernetes"}} {
		cmd := n.Borescope(n.AgentArgs(flags...)...)
		cmd.Env = append(cmd.Env, "KUBECONFIG="+n.Path("missing"))
		if agent := n.Run(cmd); agent.Wait() == 0 || !strings.Contains(agent.Stderr(), says) {
			n.T.Errorf("with %q: %s", flags, agent.Stderr())
		}
	}
}
