package proxy

import (
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"pgtrial/internal/record"
)

// names gives each host that an app looks up an address of its own, so that a connection shows which host it was meant for.
type names struct {
	mu        sync.Mutex
	last      netip.Addr
	addresses map[string]netip.Addr
	hosts     map[netip.Addr]string
	unreached map[string]bool // those that no connection has followed
}

func (n *names) address(host string, noteworthy bool) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts == nil {
		n.addresses, n.hosts, n.unreached = map[string]netip.Addr{}, map[netip.Addr]string{}, map[string]bool{}
		n.last = netip.MustParseAddr("198.18.0.0") // a range that is kept for tests
	}
	if _, known := n.addresses[host]; !known {
		n.last = n.last.Next()
		n.addresses[host], n.hosts[n.last] = n.last, host
	}
	if noteworthy {
		n.unreached[host] = true
	}
	return n.addresses[host]
}

// reached returns the host of an address that the app has connected to.
func (n *names) reached(address netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	host, known := n.hosts[address]
	if delete(n.unreached, host); !known {
		return address.String()
	}
	return host
}

// Unreached returns a request for each host that the app has looked up, and then not reached at any port of ours. It may have
// tried to send anything there. Each is returned once.
func (o *Outbound) Unreached() (requests []record.Request) {
	o.names.mu.Lock()
	defer o.names.mu.Unlock()
	for _, host := range slices.Sorted(maps.Keys(o.names.unreached)) {
		requests = append(requests, record.Request{URL: host, Outcome: record.Held, Unread: true})
	}
	clear(o.names.unreached)
	return requests
}

// Resolve answers DNS queries until conn is closed. No query is passed on.
func (o *Outbound) Resolve(conn net.PacketConn) {
	for packet := make([]byte, 4096); ; {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:n]) != nil || len(query.Questions) != 1 {
			continue
		}
		q := query.Questions[0]
		reply := dnsmessage.Message{
			Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
			Questions: query.Questions,
		}
		if host := strings.ToLower(strings.TrimSuffix(q.Name.String(), ".")); q.Type == dnsmessage.TypeA {
			isListed := listed(slices.Concat(o.Models, o.Allow), &url.URL{Host: host})
			reply.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
				Body:   &dnsmessage.AResource{A: o.names.address(host, !isListed && strings.Contains(host, ".")).As4()},
			}}
		}
		if packed, err := reply.Pack(); err == nil {
			_, _ = conn.WriteTo(packed, from)
		}
	}
}
