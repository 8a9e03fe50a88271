package install

import (
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// A container is what a manifest says of one.
type container struct {
	args, variables, capabilities []string
	user                          uint32
	hostPID                       bool
}

type deployment struct{ server, agent container }

func kubernetes(t *testing.T) deployment {
	parse := func(file string) container {
		documents := strings.Split(read(t, rig.Root(), "deploy/kubernetes", file), "\n---\n")
		var workload struct {
			Spec struct {
				Template struct {
					Spec struct {
						HostPID    bool
						Containers []struct {
							Args            []string
							Env             []struct{ Name string }
							SecurityContext struct {
								RunAsUser    uint32
								Capabilities struct{ Add []string }
							}
						}
					}
				}
			}
		}
		rig.Must(t, yaml.Unmarshal([]byte(documents[len(documents)-1]), &workload))
		pod := workload.Spec.Template.Spec
		first := pod.Containers[0]
		c := container{args: first.Args, capabilities: first.SecurityContext.Capabilities.Add, user: first.SecurityContext.RunAsUser, hostPID: pod.HostPID}
		for _, variable := range first.Env {
			c.variables = append(c.variables, variable.Name)
		}
		return c
	}
	return deployment{parse("server.yaml"), parse("agent.yaml")}
}

func compose(t *testing.T) deployment {
	var file struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			CapAdd      []string `json:"cap_add"`
			User, PID   string
		}
	}
	rig.Must(t, yaml.Unmarshal([]byte(read(t, rig.Root(), "deploy/compose.yaml")), &file))
	parse := func(name string) container {
		service := file.Services[name]
		user, err := strconv.ParseUint(strings.Split(service.User, ":")[0], 10, 32)
		rig.Must(t, err)
		c := container{args: service.Command, capabilities: service.CapAdd, user: uint32(user), hostPID: service.PID == "host"}
		for variable := range service.Environment {
			c.variables = append(c.variables, variable)
		}
		return c
	}
	return deployment{parse("server"), parse("agent")}
}
