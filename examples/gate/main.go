// A gate: a small service that has an LLM rank a project's prompts for a task, and falls back to priority order.
//
//	go run ./examples/gate
//	curl localhost:8080/rank -d '{"task": "fix a bug", "prompts": [{"name": "style", "priority": 2}, {"name": "debugging"}]}'
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

func main() {
	listen := flag.String("listen", "localhost:8080", "the address to serve on")
	flag.Parse()
	r, err := resolver.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Addr: *listen, Handler: gate{r, 20 * time.Second}.routes(), ReadHeaderTimeout: 10 * time.Second}
	log.Printf("serving POST /rank on %s", *listen)
	log.Fatal(server.ListenAndServe())
}
