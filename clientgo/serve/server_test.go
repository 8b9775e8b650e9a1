package serve_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pingcap/log"
	"github.com/tikv/client-go/v2/txnkv"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/clientgo/serve"
	"github.com/txnsim/txnsim/harness"
)

func TestMain(m *testing.M) {
	log.ReplaceGlobals(zap.NewNop(), &log.ZapProperties{Level: zap.NewAtomicLevel()})
	os.Exit(m.Run())
}

// A server is a served run on free ports of loopback.
type server struct {
	t      testing.TB
	pd     string
	stores []string
	steps  io.Writer
	said   chan string
	cancel func()
	ended  chan *harness.Result
}

func start(t testing.TB, scenario string, historyLimit int) *server {
	t.Helper()
	system := serve.NewSystem()
	plan := must(harness.Parse(system, "test.sim", strings.NewReader("set rules=repaired raft-tick=50ms\n"+scenario)))
	ctx, cancel := context.WithCancel(t.Context())
	typed, keyboard := io.Pipe()
	t.Cleanup(func() { _ = keyboard.Close() })
	s := &server{t: t, steps: keyboard, said: make(chan string, 100), cancel: cancel, ended: make(chan *harness.Result, 1)}
	ready := make(chan struct{})
	system.Listen, system.HistoryLimit, system.History, system.Steps = "127.0.0.1:0", historyLimit, true, typed
	system.Say = func(line string) { s.said <- line }
	system.Ready = func(pds, stores []string) {
		s.pd, s.stores = pds[0], stores
		close(ready)
	}
	go func() { s.ended <- must(harness.Run(ctx, plan, harness.Options{})) }()
	<-ready
	return s
}

const roomy = 32 << 20

// step types a line, and demands an answer with those words in it.
func (s *server) step(line, want string) {
	s.t.Helper()
	must(fmt.Fprintln(s.steps, line))
	s.hear(want)
}

func (s *server) hear(want string) {
	s.t.Helper()
	select {
	case got := <-s.said:
		if !strings.Contains(got, want) {
			s.t.Fatalf("the server said %q, want %q", got, want)
		}
	case <-time.After(time.Minute):
		s.t.Fatalf("the server did not say %q", want)
	}
}

func (s *server) stop(want checker.Verdict) *harness.Result {
	s.t.Helper()
	s.cancel()
	result := <-s.ended
	if result.Verdict != want {
		s.t.Fatalf("the verdict is %s, want %s: %s %v", result.Verdict, want, result.Reason, result.Violations)
	}
	return result
}

func (s *server) client() *txnkv.Client {
	client := must(txnkv.NewClient([]string{s.pd}))
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *server) dial(address string) *grpc.ClientConn {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
