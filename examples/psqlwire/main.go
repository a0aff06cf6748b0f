// Psqlwire adds compression to a psql-wire server by wrapping its listener, and shows how to
// operate it: a policy for each user, a reload on SIGHUP, SET and SHOW, and metrics. The server
// answers every other query with the same thousand rows.
//
//	echo '{"PlainUsers": ["vault"]}' >policy.json
//	go run ./examples/psqlwire -policy policy.json
//	curl 127.0.0.1:9435/metrics
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	address := flag.String("listen", "127.0.0.1:5435", "`address` to listen on")
	metricsAddress := flag.String("metrics", "127.0.0.1:9435", "`address` for Prometheus")
	policyPath := flag.String("policy", "", "JSON `file` with the policy (default: compress for everybody)")
	flag.Parse()

	s := newServer(*policyPath)
	if err := s.reload(); err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	go reloadOnHangup(s)
	go func() { log.Fatal(http.ListenAndServe(*metricsAddress, s.metricsHandler())) }()
	log.Fatal(s.serve(listener))
}

func reloadOnHangup(s *server) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	for range hangups {
		if err := s.reload(); err != nil {
			log.Println("keeping the old policy:", err)
		}
	}
}
