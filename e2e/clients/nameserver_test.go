//go:build clients

package clients

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// noReply is the failure of a name server that is silent. DNS has no such code.
const noReply = dnsmessage.RCode(0xffff)

// A nameServer is a DNS server on loopback, with the IPv4 addresses that its test sets.
type nameServer struct {
	t      *testing.T
	socket net.PacketConn

	mu        sync.Mutex
	addresses map[string]netip.Addr
	queries   map[string]int
	failure   dnsmessage.RCode
}

func startNameServer(t *testing.T) *nameServer {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &nameServer{t: t, socket: socket, addresses: map[string]netip.Addr{}, queries: map[string]int{}}
	var serving sync.WaitGroup
	serving.Go(s.serve)
	t.Cleanup(func() { _ = socket.Close(); serving.Wait() })
	return s
}

func (s *nameServer) addr() string { return s.socket.LocalAddr().String() }

func (s *nameServer) set(name string, address netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addresses[name] = address
}

// failWith makes every later query fail, and starts the count of queries again.
func (s *nameServer) failWith(code dnsmessage.RCode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = code
	clear(s.queries)
}

func (s *nameServer) awaitQueries(name string, count int) {
	testcluster.Eventually(s.t, "queries for "+name, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.queries[name] < count {
			return fmt.Errorf("%d of %d have come", s.queries[name], count)
		}
		return nil
	})
}

func (s *nameServer) serve() {
	packet := make([]byte, 512)
	for {
		size, client, err := s.socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if err := query.Unpack(packet[:size]); err != nil || len(query.Questions) != 1 {
			s.t.Errorf("the name server cannot read %q: %v", packet[:size], err)
			return
		}
		reply := s.replyTo(query)
		if reply.RCode == noReply {
			continue
		}
		packed, err := reply.Pack()
		if err != nil {
			s.t.Error(err)
			return
		}
		_, _ = s.socket.WriteTo(packed, client) // the client asks again
	}
}

func (s *nameServer) replyTo(query dnsmessage.Message) dnsmessage.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	question := query.Questions[0]
	name := strings.TrimSuffix(question.Name.String(), ".")
	s.queries[name]++
	reply := dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true}, Questions: query.Questions}
	switch address, known := s.addresses[name]; {
	case s.failure != dnsmessage.RCodeSuccess:
		reply.RCode = s.failure
	case !known:
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	return reply
}
