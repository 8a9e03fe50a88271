package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/probes"
)

// targetFlags are the flags that choose processes of a fleet.
type targetFlags struct {
	target            *probes.Target
	labels, podLabels []string
}

func (f *targetFlags) register(cmd *cobra.Command, t *probes.Target) {
	f.target = t
	flags := cmd.Flags()
	flags.StringVar(&t.Service, "service", "", "the processes of this `service`")
	flags.StringVar(&t.Host, "host", "", "only on the host of this `name`")
	flags.StringArrayVar(&f.labels, "label", nil, "only on hosts whose agent has this `KEY=VALUE` (repeats)")
	flags.IntVar(&t.PID, "pid", 0, "only this process")
	flags.StringVar(&t.Build, "build", "", "only those of the build whose `hash` starts so, as ps shows it")
	flags.StringVar(&t.Namespace, "namespace", "", "only in the Kubernetes namespace of this `name`")
	flags.StringVar(&t.Workload, "workload", "", "only in the pods of the deployment, or other workload, of this `name`")
	flags.StringVar(&t.Pod, "pod", "", "only in the pod of this `name`")
	flags.StringArrayVar(&f.podLabels, "pod-label", nil, "only in pods that have this `KEY=VALUE` (repeats)")
}

// complete puts the labels into the target.
func (f *targetFlags) complete() (err error) {
	if f.target.Labels, err = parseLabels("--label", f.labels); err != nil {
		return err
	}
	f.target.PodLabels, err = parseLabels("--pod-label", f.podLabels)
	return err
}

func parseLabels(flag string, pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !ok || key == "" {
			return nil, usagef("%s %q is not KEY=VALUE", flag, pair)
		}
		if other, twice := labels[key]; twice && other != value {
			return nil, usagef("%s gives %s two values, %q and %q; a label has one", flag, key, other, value)
		}
		labels[key] = value
	}
	return labels, nil
}
