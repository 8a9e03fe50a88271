// Api is an ordinary JSON service. It prints its address.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
)

type order struct {
	Customer string `json:"customer"`
	Lines    []struct {
		SKU        string
		Qty, Cents int
	} `json:"lines"`
	Total int `json:"total"`
}

func price(w http.ResponseWriter, r *http.Request) {
	var o order
	if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, line := range o.Lines {
		o.Total += line.Qty * line.Cents
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(o)
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	http.HandleFunc("/price", price)
	log.Fatal(http.Serve(listener, nil))
}
