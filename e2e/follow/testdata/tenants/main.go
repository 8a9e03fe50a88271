// Command tenants serves requests, each of which calls query in several ways.
// A query's first argument says whose request it is part of, which query's callers alone know.
package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
)

type account struct{ plan string }

var accounts = map[string]*account{"acme": {"gold"}, "zeta": {"free"}}

//go:noinline
func query(whose, how string) int {
	runtime.Gosched()
	return len(whose) + len(how) // counted
}

// grow moves the stack.
//
//go:noinline
func grow(n int, then func()) {
	var pad [256]byte
	if pad[n%256] = 1; n == 0 {
		then()
		return
	}
	grow(n-int(pad[n%256]), then)
}

var pool = make(chan func())

//go:noinline
func serve(r *http.Request, a *account, how string) {
	tenant := r.Header.Get("X-Tenant")
	var wg sync.WaitGroup
	wg.Add(1)
	switch how {
	case "direct":
		grow(100, func() { query(tenant, how) })
	case "grandchild":
		go func() {
			go func() {
				defer wg.Done()
				query(tenant, how)
			}()
		}()
		wg.Wait()
	case "late":
		late.Add(1)
		go func() {
			defer late.Done()
			<-served
			query(tenant, how)
		}()
	case "channel":
		pool <- func() {
			defer wg.Done()
			query(tenant, how)
		}
		wg.Wait()
	case "nested":
		serve(request("zeta"), a, "nothing")
		query(tenant, how)
	case "stay":
		go func() { select {} }()
	case "panic":
		query(tenant, how)
		panic("failed")
	case "exit":
		query(tenant, how)
		runtime.Goexit()
	}
}

var (
	late   sync.WaitGroup
	served chan struct{}
)

func request(tenant string) *http.Request {
	return &http.Request{Header: http.Header{"X-Tenant": {tenant}}}
}

// connection serves a request, and then does work that is part of none.
func connection(tenant, how string) {
	func() {
		defer func() { _ = recover() }()
		serve(request(tenant), accounts[tenant], how)
	}()
	grow(20, func() { query("nobody", "after "+how) })
}

func main() {
	go func() {
		for work := range pool {
			work()
		}
	}()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		var how, tenants string
		var rounds int
		_, _ = fmt.Sscan(lines.Text(), &how, &tenants, &rounds)
		served = make(chan struct{})
		var wg sync.WaitGroup
		for _, tenant := range strings.Split(tenants, ",") {
			for i := 0; i < rounds; i++ {
				wg.Add(1)
				go func(tenant string) {
					defer wg.Done()
					connection(tenant, how)
				}(tenant)
			}
		}
		wg.Wait()
		close(served)
		late.Wait()
	}
}
