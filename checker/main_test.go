package checker_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain fixes rapid's seed and effort. The command line, parsed later, can override both.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
