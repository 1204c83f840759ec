// Package network tests clients and compute nodes on awkward networks: slow or changing DNS, a slow link, a
// proxy, and a leader that workers cannot reach. The name server, the proxy and the relays are small fakes
// on loopback.
package network
