package simtest_test

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/simtest"
)

var (
	defect = flag.String("defect", "", "switch this defect on, to see the helpers fail")
	out    = flag.String("out", "", "save failures under this folder")
)

func options() simtest.Options {
	return simtest.Options{Defects: strings.Fields(*defect), Out: *out, ShrinkTime: 300 * time.Millisecond}
}

func TestFiles(t *testing.T) { simtest.Files(t, "testdata", options()) }

func TestFilesUnderSeeds(t *testing.T) {
	simtest.FilesUnderSeeds(t, "testdata/race.sim", 1, 10, options())
}

func TestSeeds(t *testing.T) {
	if report := simtest.Seeds(t, 1, 30, options()); report.Probes["client.prewritten"] == 0 {
		t.Error("no run prewrote anything")
	}
}

func TestRapid(t *testing.T) { simtest.Rapid(t, options()) }

func FuzzScenarios(f *testing.F) { simtest.Fuzz(f, options()) }

// TestFailuresExplainThemselves runs the tests above in another process, with a defect on.
func TestFailuresExplainThemselves(t *testing.T) {
	const name = "prewrite-skips-conflict-check"
	replay := regexp.MustCompile(`replay: simrun run '?(.*\.sim)`)
	for _, test := range []string{"TestFiles", "TestSeeds", "TestRapid", "FuzzScenarios"} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			text, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$", "-defect="+name, "-out="+t.TempDir(),
				"-rapid.seed=1", "-rapid.nofailfile", "-rapid.shrinktime=100ms").CombinedOutput()
			command := replay.FindSubmatch(text)
			if err == nil || command == nil || !strings.Contains(string(text), "defect "+name+"\n") {
				t.Fatalf("%v\n%s", err, text)
			}
			s, err := scenarios.Load(string(command[1]))
			if err != nil {
				t.Fatal(err)
			}
			if result, err := scenarios.Run(t.Context(), s, scenarios.Options{}); err != nil || result.Verdict != checker.Fail {
				t.Errorf("the saved file gives %+v, %v", result, err)
			}
		})
	}
}
