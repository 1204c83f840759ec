package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
)

// contentPolicy allows the dashboard's own files and calls, and nothing else. Trusted types, with no
// way to make one, turn innerHTML and its kin into errors.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// withPolicy tells browsers what they may do with each response.
func withPolicy(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}
}

// sameOrigin refuses what a browser sends for a page of another origin. Other clients name no origin, and pass.
func sameOrigin(next http.Handler) http.HandlerFunc {
	protection := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		asWrite := *r
		asWrite.Method = http.MethodPost // the protection would let any GET through
		if protection.Check(&asWrite) != nil {
			refuse(w, http.StatusForbidden, codes.PermissionDenied, "call from the daemon's own dashboard, or from outside a browser",
				"a page of another origin may not call the API")
			return
		}
		next.ServeHTTP(w, r)
	}
}

// knownHost refuses requests for a name that may be a stranger's. Whoever owns a name can point it at
// this daemon, and to a browser their page then has the daemon's origin. An IP address cannot be pointed.
func knownHost(hosts []string, next http.Handler) http.HandlerFunc {
	known := map[string]bool{"localhost": true}
	for _, host := range hosts {
		known[hostName(host)] = true
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !known[name] {
			refuse(w, http.StatusForbidden, codes.PermissionDenied, "use its IP address, or start it with that name in --http-host",
				"this daemon does not answer to the name %q", name)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}
