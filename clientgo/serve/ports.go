package serve

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/pingcap/kvproto/pkg/pdpb"
	"github.com/pingcap/kvproto/pkg/tikvpb"
	"github.com/soheilhy/cmux"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // TiKV's clients may compress with it.
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A service answers on a listener, in the background, until stop is called.
type service func(net.Listener) (stop func())

// A port is one address of a machine. It is closed while the machine is down, so that connections are refused.
type port struct {
	address  string
	serve    service
	listener net.Listener // nil while closed
	stop     func()       // nil unless it is serving
}

type (
	storePorts     struct{ kv, status *port }
	storeAddresses struct{ kv, status string }
)

func (p *port) reserve() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", p.address)
	if err != nil {
		return err
	}
	p.listener, p.address = listener, listener.Addr().String()
	return nil
}

func (p *port) open() { p.stop = p.serve(p.listener) }

func (p *port) close() {
	if p.listener != nil {
		_ = p.listener.Close() // It was only listened on.
	}
	if p.stop != nil {
		go p.stop() // It waits for connections to end, which the loop must not.
	}
	p.listener, p.stop = nil, nil
}

// loopback reads an address, and refuses any that another machine could reach. It looks no name up.
func loopback(address string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(address)
	if err != nil {
		return "", "", fmt.Errorf("cannot listen on %q: write HOST:PORT, as in %s", address, defaultAddress)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", "", fmt.Errorf("cannot listen on %q: the server has no authentication, so it takes only a loopback address, such as %s", address, defaultAddress)
	}
	return host, port, nil
}

// reservePorts takes every address before the cluster boots, so that one which is in use is reported at once.
func (s *server) reservePorts(layout *script.Layout) error {
	host, pdPort, err := loopback(s.Listen)
	if err != nil {
		return err
	}
	anyPort := net.JoinHostPort(host, "0")
	for i, name := range layout.PDNames() {
		servePD := s.serveGRPC(name, func(server *grpc.Server) {
			pdpb.RegisterPDServer(server, &pdService{server: s, number: i + 1})
			etcdserverpb.RegisterKVServer(server, s.etcd)
			etcdserverpb.RegisterClusterServer(server, &etcdMembers{server: s})
		})
		s.pds = append(s.pds, &port{address: anyPort, serve: sharePort(servePD, serveHTTP(s.pdHandler()))})
	}
	s.pds[0].address = net.JoinHostPort(host, pdPort)
	for i := range layout.Stores {
		id := txn.StoreID(i + 1)
		register := func(server *grpc.Server) { tikvpb.RegisterTikvServer(server, &storeService{server: s, id: id}) }
		s.stores = append(s.stores, storePorts{
			kv:     &port{address: anyPort, serve: s.serveGRPC(id.String(), register)},
			status: &port{address: anyPort, serve: serveHTTP(statusHandler())},
		})
	}
	for _, p := range s.ports() {
		if err := p.reserve(); err != nil {
			return err
		}
	}
	for i, name := range layout.PDNames() {
		s.members = append(s.members, member{name: name, address: s.pds[i].address})
	}
	for _, store := range s.stores {
		s.addresses = append(s.addresses, storeAddresses{kv: store.kv.address, status: store.status.address})
	}
	return nil
}

func (s *server) ports() (all []*port) {
	all = append(all, s.pds...)
	for _, store := range s.stores {
		all = append(all, store.kv, store.status)
	}
	return all
}

func (s *server) closePorts() {
	for _, p := range s.ports() {
		p.close()
	}
}

const (
	// largestMessage leaves room for several of the largest requests in one batch.
	largestMessage = 64 << 20
	// handshakeTimeout bounds how long a silent connection can keep the others open after a crash.
	handshakeTimeout = 5 * time.Second
	// window is large enough that gRPC does not measure the link with pings of its own.
	window = 2 << 20
	// bufferSize is an eighth of gRPC's default. Most messages are short, and each client opens a dozen connections.
	bufferSize = 4 << 10
)

func (s *server) serveGRPC(machine string, register func(*grpc.Server)) service {
	return func(listener net.Listener) func() {
		server := grpc.NewServer(
			grpc.MaxRecvMsgSize(largestMessage),
			grpc.ConnectionTimeout(handshakeTimeout),
			grpc.InitialWindowSize(window),
			grpc.InitialConnWindowSize(window),
			grpc.ReadBufferSize(bufferSize),
			grpc.WriteBufferSize(bufferSize),
			// By default gRPC would hang up on a client that pings as often as TiKV's do.
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		)
		register(server)
		grpc_health_v1.RegisterHealthServer(server, &healthService{server: s, machine: machine})
		go server.Serve(listener) //nolint:errcheck // It ends with an error when the port is closed.
		return server.Stop
	}
}

// A healthService answers only if the simulated network lets the gateway reach the machine.
type healthService struct {
	grpc_health_v1.UnimplementedHealthServer
	server  *server
	machine string
}

func (h *healthService) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	timeout := patience(ctx)
	return await(ctx, h.server, script.Gateway, func(t *sim.Task) (*grpc_health_v1.HealthCheckResponse, error) {
		err := h.server.gateway.Machine.Host().Ping(t, h.server.env.World.Machine(h.machine).Addr, timeout)
		return &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}, err
	})
}

// statusHandler is a store's status port, from which clients learn the version of its API.
func statusHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /status", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /config", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"storage":{"api-version":1}}`) // It fails only if the client has gone.
	})
	return mux
}

func serveHTTP(handler http.Handler) service {
	return func(listener net.Listener) func() {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: handshakeTimeout}
		go server.Serve(listener) //nolint:errcheck // It ends with an error when the port is closed.
		return func() { _ = server.Close() }
	}
}

// sharePort serves gRPC and plain HTTP on one port, as PD does.
func sharePort(overHTTP2, overHTTP1 service) service {
	return func(listener net.Listener) func() {
		mux := cmux.New(listener)
		mux.SetReadTimeout(handshakeTimeout)
		stopHTTP2 := overHTTP2(mux.Match(cmux.HTTP2()))
		stopHTTP1 := overHTTP1(mux.Match(cmux.HTTP1Fast()))
		go mux.Serve() //nolint:errcheck // It ends with an error when the port is closed.
		return func() {
			mux.Close()
			stopHTTP2()
			stopHTTP1()
		}
	}
}
