// Barehttp answers every request on the address in its argument with a constant ID. It is the least that a server
// built on net/http can do, and so the yardstick of the JSON API.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	reply := []byte(`{"ids":["1000000"]}` + "\n")
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	})))
}
