package main

import (
	"net"
	"net/http"
	"runtime"
	"strings"
)

//go:noinline
func serve(w http.ResponseWriter, r *http.Request) { runtime.KeepAlive(r) }

func init() {
	commands["request"] = []func(int){func(int) {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		go http.Serve(listener, http.HandlerFunc(serve))
		r := must(http.NewRequest("POST", "http://"+listener.Addr().String()+"/cart?page=2", strings.NewReader("{}")))
		r.Header.Set("X-Tenant", "acme")
		r.Header.Set("Authorization", "Bearer hunter2")
		check(must(new(http.Transport).RoundTrip(r)).Body.Close())
	}}
}
