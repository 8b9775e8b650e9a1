// Package seeded makes a package's rapid properties try the same cases on every run.
package seeded

import (
	"flag"
	"log"
	"strconv"
	"testing"
)

// Main is a TestMain that fixes rapid's seed and its number of cases. The command line, parsed later, can override both.
func Main(m *testing.M, checks int) {
	for _, f := range [][2]string{{"rapid.seed", "1"}, {"rapid.checks", strconv.Itoa(checks)}, {"rapid.nofailfile", "true"}} {
		if err := flag.Set(f[0], f[1]); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
