package cli

import (
	"errors"
	"io"
	"testing"

	"github.com/txnsim/txnsim/harness/protocol"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

func TestAllowTakesARuleOfAnyName(t *testing.T) {
	for name, allow := range map[string]string{
		"once, at most": "Once, at most",
		`says "ok"`:     `says "ok"`,
		"plain":         "no-progress,plain",
	} {
		system := protocol.New(protocol.Spec[protocol.Node]{
			Servers: map[string]func(protocol.Node) world.Receiver{"s": func(protocol.Node) world.Receiver { return nil }},
			Client:  func(n protocol.Node) protocol.Node { return n },
			Checks:  []protocol.Check{{Name: name, Holds: func([]protocol.Record) error { return errors.New("broken") }}},
			Operations: []protocol.Operation[protocol.Node]{{
				Name: "ping", Run: func(protocol.Node, *sim.Task, protocol.Args) (string, error) { return "", nil },
			}},
		})
		run := func(flags ...string) error {
			root := rootCommand(system, nil)
			root.SetOut(io.Discard)
			root.SetArgs(append([]string{"run"}, flags...))
			return root.ExecuteContext(t.Context())
		}
		if err := run("--allow", ""); !errors.Is(err, StatusFailed) {
			t.Errorf("with %s broken and nothing allowed: %v", name, err)
		}
		if err := run("--allow", allow); err != nil && !errors.Is(err, StatusPassed) {
			t.Errorf("--allow %s: %v", allow, err)
		}
	}
}
