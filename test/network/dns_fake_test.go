package network

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// zone maps a name to its record. Tests use names of their own.
var zone sync.Map

type record struct {
	ips   []string
	delay time.Duration
}

// serveDNS has the whole process ask a name server that knows only zone, and never answers for TXT or SRV.
func serveDNS() error {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", socket.LocalAddr().String())
	}}
	go func() {
		for {
			packet := make([]byte, 1500)
			n, from, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			go func() {
				if reply := answer(packet[:n]); reply != nil {
					_, _ = socket.WriteTo(reply, from)
				}
			}()
		}
	}()
	return nil
}

func answer(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	question := m.Questions[0]
	if question.Type != dnsmessage.TypeA && question.Type != dnsmessage.TypeAAAA {
		return nil
	}
	m.Response, m.Authoritative, m.Additionals = true, true, nil
	if found, ok := zone.Load(strings.TrimSuffix(question.Name.String(), ".")); !ok {
		m.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		time.Sleep(found.(record).delay)
		for _, ip := range found.(record).ips {
			m.Answers = append(m.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.AResource{A: netip.MustParseAddr(ip).As4()},
			})
		}
	}
	reply, _ := m.Pack()
	return reply
}
