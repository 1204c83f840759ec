package dial

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// gRPC gives a failed dial only as text, and a proxy's refusal as the whole response, quoted twice.
var (
	failedDial   = regexp.MustCompile(`Error while dialing: (?:dial tcp(?: \S+)?: )?(?:connect: )?(.*)"$`)
	proxyRefusal = regexp.MustCompile(`failed to do connect handshake, (?:response: \\*"HTTP/\S+|status code:) ([^\\"]*)`)
)

// Cause returns the reason in gRPC's message about a failed dial, or any other message as it is.
func Cause(message string) string {
	if match := proxyRefusal.FindStringSubmatch(message); match != nil {
		return "the proxy answered " + match[1]
	}
	if match := failedDial.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return message
}

// Route names an address for an error message, with the proxy that the environment sends it through, if any.
func Route(addr string) string {
	host := addr
	if strings.HasPrefix(addr, "unix:") || strings.HasPrefix(addr, "unixs:") {
		return addr
	} else if _, rest, isURL := strings.Cut(addr, "://"); isURL {
		host = strings.Trim(rest, "/")
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: host}})
	if proxy == nil || err != nil {
		return addr
	}
	return addr + " through the proxy " + proxy.Host + " (set by HTTPS_PROXY; NO_PROXY exempts a host)"
}
