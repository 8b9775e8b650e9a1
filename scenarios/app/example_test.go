package app_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/harnesstest"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/app"
	"github.com/txnsim/txnsim/txn"
)

// rota is an application in which a doctor may go off call only while the other is on. Read is how it looks.
func rota(read func(*app.Conn, ...string) ([]txn.Value, error)) *app.Spec {
	set := func(c *app.Conn, args app.Args) (string, error) {
		doctor, state := args[0], args[1]
		if err := c.Begin(txn.Options{}); err != nil {
			return "", err
		}
		both, err := read(c, "alice", "bob")
		if err != nil {
			return "", err
		}
		if state == "off" && (both[0].Data == "off" || both[1].Data == "off") {
			return "", errors.New("somebody is off already")
		}
		if err := c.Put(doctor, state); err != nil {
			return "", err
		}
		return "", c.Commit()
	}
	somebodyIsOn := func(s *app.Snapshot) error {
		if s.Get("alice").Data == "off" && s.Get("bob").Data == "off" {
			return errors.New("nobody is on call")
		}
		return nil
	}
	return &app.Spec{
		Rows:       map[string]string{"alice": "on", "bob": "on"},
		Operations: []app.Operation{{Name: "turn", Params: []app.Param{app.OneOf("alice", "bob"), app.OneOf("off", "on")}, Run: set}},
		Invariants: []app.Invariant{{Name: "on-call", Holds: somebodyIsOn}},
	}
}

func TestRota(t *testing.T) {
	system := scenarios.NewSystem(scenarios.Parts{App: rota((*app.Conn).Lock)})
	harnesstest.Seeds(t, system, 1, 50, harnesstest.Options{})
}

// A plain read allows write skew, and a locking read does not.
func Example() {
	for _, spec := range []*app.Spec{rota((*app.Conn).Get), rota((*app.Conn).Lock)} {
		system := scenarios.NewSystem(scenarios.Parts{App: spec})
		report, err := fuzz.Campaign{Target: fuzz.Target{System: system}, Seeds: fuzz.Seeds{First: 1, Last: 30}}.Search(context.Background())
		if err != nil {
			panic(err)
		}
		fmt.Println(report.Verdict)
		for _, failure := range report.Failures {
			fmt.Println(failure.Kind)
		}
	}
	// Output:
	// fail
	// on-call
	// pass
}
