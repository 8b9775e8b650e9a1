package clientgo

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/txnsim/txnsim/harness/terminal"
	"github.com/txnsim/txnsim/scenarios"
)

// testsWithSystem has each running test that has called ForTest.
var testsWithSystem sync.Map

// ForTest returns a system that runs plans in worker processes until the test ends. A worker runs the same test up to
// this call, and there it never returns. So call it early. A second call fails the test, since no worker could get that far.
func ForTest(t testing.TB, parts scenarios.Parts) *System {
	t.Helper()
	if _, again := testsWithSystem.LoadOrStore(t, true); again {
		t.Fatal("a test can have only one system of client-go, since its workers would all serve the first: give each call a subtest of its own")
	}
	t.Cleanup(func() { testsWithSystem.Delete(t) })
	args := append([]string{"-test.run=" + terminal.TestPattern(t.Name())}, ownArguments(os.Args[1:])...)
	s := withWorkers(parts, t.Name(), args...)
	if s.workers != nil {
		t.Cleanup(s.workers.Close)
		if testing.Verbose() {
			s.workers.Echo = t.Output()
		}
	}
	return s
}

// ownArguments returns those of a test program's arguments that may shape its system, which a worker must build alike.
// The flags of package testing, apart from -test.short, only say how tests are run and reported.
func ownArguments(args []string) (own []string) {
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		known := flag.Lookup(name)
		switch {
		case !strings.HasPrefix(args[i], "-") || !strings.HasPrefix(name, "test.") || name == "test.short" || known == nil:
			own = append(own, args[i])
		case !hasValue && !isSwitch(known):
			i++ // Its value is the next argument.
		}
	}
	return own
}

func isSwitch(f *flag.Flag) bool {
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}
