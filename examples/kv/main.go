// Kv is a sharded key-value service whose control plane is metad.
//
//	metad serve
//	go run ./examples/kv -name w1 -listen 127.0.0.1:8001 -dir /tmp   # and w2, w3...
//	metad job create -f examples/kv/job.yaml
//	curl -L -X PUT -d world 127.0.0.1:8001/hello
//	curl -L 127.0.0.1:8001/hello
//
// Any node redirects a request to the owner of its key. The owner applies it, and
// answers once the next checkpoint has committed. So a write that got 200 is on
// disk and outlives any node, and a read sees all such writes and none that could be undone.
// After 503, or no answer, a write may or may not have been applied: send it again.
//
// Each checkpoint saves all the data, and nothing is answered while metad has no leader.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/compute"
)

func main() {
	addrs := flag.String("addr", "127.0.0.1:5690", "metad's daemons, with commas between them")
	name := flag.String("name", "", "this node's name")
	listen := flag.String("listen", "127.0.0.1:0", "where to serve HTTP")
	dir := flag.String("dir", ".", "an existing folder that all nodes share")
	flag.Parse()
	if err := run(strings.Split(*addrs, ","), *name, *listen, *dir); err != nil {
		log.Fatal(err)
	}
}

func run(addrs []string, name, listen, dir string) error {
	metad, err := client.New(addrs)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	n := &node{name: name, dir: dir, metad: metad}
	go func() { log.Fatal(http.Serve(listener, n)) }()

	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	config := compute.Config{Addrs: addrs, Name: name, Address: listener.Addr().String(), Leave: interrupted.Done()}
	return compute.Run(context.Background(), config, n)
}
