// Package web is the daemon's HTTP face.
package web

import (
	"fmt"
	"net/http"

	"github.com/metad/metad/meta/internal/driver"
)

// New returns the handler of /healthz, which says that the process runs, and of /readyz, which
// says that it can use its store. A standby is ready.
func New(seat *driver.Seat) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := seat.Health().Err; err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
