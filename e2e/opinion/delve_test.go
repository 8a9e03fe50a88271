//go:build delve

// Package opinion compares what line probes capture with what Delve reads in
// the same process, at the same instruction and the same moment.
package opinion

import (
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

// A delve is a headless Delve with a program that it has started and stopped.
type delve struct {
	t      *testing.T
	client *rpc.Client
}

// A variable is one of Delve's JSON-RPC API.
type variable struct {
	Name, Type, Value, Unreadable, LocationExpr string
	StringValueBytes                            []byte
	Kind                                        reflect.Kind
	Addr, Base                                  uint64
	OnlyAddr                                    bool
	Flags                                       int
	Len, Cap                                    int64
	DeclLine                                    int
	Children                                    []variable
}

const shadowed = 1 << 1 // in variable.Flags

type object = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startDelve(t *testing.T, program string) *delve {
	dir := t.TempDir()
	cmd := exec.Command("dlv", "exec", program, "--headless", "--api-version=2", "--listen=unix:socket", "--check-go-version=false")
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+dir, "GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1")
	must(t, cmd.Start())
	d := &delve{t: t}
	t.Cleanup(func() {
		if d.client != nil {
			_ = d.client.Call("RPCServer.Detach", object{"Kill": true}, new(object))
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); d.client == nil; time.Sleep(20 * time.Millisecond) {
		var err error
		if d.client, err = jsonrpc.Dial("unix", filepath.Join(dir, "socket")); time.Now().After(deadline) {
			must(t, err)
		}
	}
	return d
}

func (d *delve) call(method string, in object, out any) {
	d.t.Helper()
	must(d.t, d.client.Call("RPCServer."+method, in, out))
}

func (d *delve) pid() int {
	var out struct{ Pid int }
	d.call("ProcessPid", object{}, &out)
	return out.Pid
}

func (d *delve) breakAt(pc uint64) {
	d.call("CreateBreakpoint", object{"Breakpoint": object{"addr": pc}}, new(object))
}

// next runs to a breakpoint and clears it. It returns 0 when the program has ended.
func (d *delve) next() (pc uint64) {
	var out struct {
		State struct {
			Exited        bool
			CurrentThread struct {
				PC         uint64
				BreakPoint struct{ ID int }
			}
		}
	}
	if d.call("Command", object{"name": "continue"}, &out); out.State.Exited {
		return 0
	}
	d.call("ClearBreakpoint", object{"Id": out.State.CurrentThread.BreakPoint.ID}, new(object))
	return out.State.CurrentThread.PC
}

// variables returns those that can be named in a frame.
func (d *delve) variables(frame int) []variable {
	in := object{
		"Scope": object{"GoroutineID": -1, "Frame": frame},
		"Cfg":   object{"FollowPointers": true, "MaxVariableRecurse": 1, "MaxStringLen": 64, "MaxArrayValues": 6, "MaxStructFields": -1},
	}
	var out struct{ Args, Variables []variable }
	d.call("ListFunctionArgs", in, &out)
	d.call("ListLocalVars", in, &out)
	return slices.DeleteFunc(append(out.Args, out.Variables...), func(v variable) bool {
		return v.Flags&shadowed != 0 || v.Name == "_" || v.Name[0] == '~' || v.Name[0] == '.' || v.Name[0] == '#'
	})
}
