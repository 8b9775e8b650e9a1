package protocol_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/protocol"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

var (
	request = sim.NewPoint(sim.Message, "echo.request", "")
	reply   = sim.NewPoint(sim.Message, "echo.reply", "")
)

type message struct {
	point sim.Point
	n     int
}

func (m message) Label() world.Label { return world.Label{Point: m.point} }

func echoServer(n protocol.Node) world.Receiver {
	return world.ReceiverFunc(func(from world.Sender, m world.Message) {
		answer := m.(message).n
		if n.Has("forgets") && n.Restarted() {
			answer = 0
		}
		if !n.Has("stays-down") || !n.Restarted() {
			n.Reply(from, message{reply, answer})
		}
	})
}

func echo(c protocol.Node, t *sim.Task, n int) (string, error) {
	m, err := c.Call(t, c.Server("s"), message{request, n}, 10*time.Millisecond)
	if errors.Is(err, world.ErrRefused) {
		return "", fmt.Errorf("the server is down: %w", protocol.ErrRefused)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprint(m.(message).n), nil
}

func echoed(records []protocol.Record) error {
	for _, r := range records {
		if r.OK() && r.Name == "echo" && r.Result != r.Args[0] {
			return protocol.Blame(fmt.Errorf("%s came back as %s", r.Args[0], r.Result), r)
		}
	}
	return nil
}

func spec() protocol.Spec[protocol.Node] {
	return protocol.Spec[protocol.Node]{
		Servers: map[string]func(protocol.Node) world.Receiver{"s": echoServer},
		Client:  func(n protocol.Node) protocol.Node { return n },
		Points:  []sim.Point{request, reply},
		Defects: map[string]string{"forgets": "", "stays-down": ""},
		Checks:  []protocol.Check{{Name: "wrong-echo", Holds: echoed}},
		Final:   "ping",
		Operations: []protocol.Operation[protocol.Node]{
			{Name: "ping", Run: func(c protocol.Node, t *sim.Task, _ protocol.Args) (string, error) { return echo(c, t, 0) }},
			{
				Name: "echo", Params: []protocol.Param{protocol.Between(1, 9)},
				Run: func(c protocol.Node, t *sim.Task, a protocol.Args) (string, error) { return echo(c, t, a.Int(0)) },
			},
		},
	}
}

// outcome returns the mistake in a file, or else the verdict of its run and the reason for that.
func outcome(t *testing.T, s protocol.Spec[protocol.Node], text string) string {
	t.Helper()
	plan, err := harness.Parse(protocol.New(s), "t.sim", strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if cause, failed := result.Cause(); failed {
		return cause.String()
	}
	return fmt.Sprintf("%s, %d ok, %d refused, %d unknown. %s", result.Verdict, result.Committed, result.Aborted, result.Unknown, result.Reason)
}

func TestScenarios(t *testing.T) {
	for text, want := range map[string]string{
		"A echo 3 => 3\ncrash s\nA ECHO 4 => error Refused":           "pass, 1 ok, 1 refused, 0 unknown",
		"drop d echo.reply\nA echo 3 => unknown":                      "pass, 0 ok, 0 refused, 1 unknown",
		"on echo.request crash A\nA echo 3 => unknown\nA echo 2 => 2": "pass, 1 ok, 0 refused, 1 unknown",
		"crash s":                      "pass, 0 ok",
		"workload operations count=20": "pass, 20 ok",
		"defect forgets\ncrash s\nrestart s\nA echo 3": "wrong-echo: 3 came back as 0",
		"defect stays-down\nA echo 3\ncrash s":         "no-progress: 1m40s after the faults ended, ping still fails: no reply in time",
		"A echo 10":                                    "t.sim:1: the argument must be from 1 to 9, not 10",
		"A echo":                                       "t.sim:1: argument 1 of echo is missing",
		"A ping => ok or":                              `t.sim:1: this step cannot give "ok or"`,
		"A ping => 1 or 2":                             `t.sim:1: this step cannot give "1 or 2"`,
		"A ping => eror Refused":                       `t.sim:1: this step cannot give "eror Refused"`,
		"A ping => none":                               `t.sim:1: this step cannot give "none": it gives ok or one value`,
		"A ping => error Refused or OK":                "pass",
		"drop d echo.reply\nA ping => unknwn":          `expectation: t.sim:2: A ping: expected unknwn, got unknown (no reply in time); did you mean "unknown"?`,
		"s ping":                                       `t.sim:1: "s" is reserved`,
		"at 0s s ping":                                 `t.sim:1: "s" is reserved`,
		"w1.1 ping":                                    `t.sim:1: "w1.1" is reserved`,
		"crash s2":                                     `t.sim:1: unknown server or client "s2"`,
	} {
		if got := outcome(t, spec(), text); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestARunThatCheckedNothingOrLacksAPointIsInconclusive(t *testing.T) {
	noFinal, noPoint := spec(), spec()
	noFinal.Final = ""
	noPoint.Points = noPoint.Points[:1]
	for want, got := range map[string]string{
		"no operation succeeded":      outcome(t, noFinal, "crash s\nA ping"),
		"no operation and no fault":   outcome(t, spec(), "sleep 1s"),
		"passed the point echo.reply": outcome(t, noPoint, "A ping"),
	} {
		if !strings.HasPrefix(got, string(checker.Unknown)) || !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestACampaignNotesAnOperationThatNeverSucceeds(t *testing.T) {
	s := spec()
	s.Operations[1].Run = func(protocol.Node, *sim.Task, protocol.Args) (string, error) { return "", protocol.ErrRefused }
	report, err := fuzz.Campaign{Target: fuzz.Target{System: protocol.New(s)}, Seeds: fuzz.Seeds{First: 1, Last: 5}}.Search(t.Context())
	if err == nil {
		report, err = fuzz.Merge(report)
	}
	if err != nil {
		t.Fatal(err)
	}
	if notes := report.NoteLines(); len(notes) != 1 || !strings.Contains(notes[0], "the operation echo never succeeded") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestDeadlinesThatNoOperationTakesGetANote(t *testing.T) {
	plan, err := harness.Parse(protocol.New(spec()), "t.sim", strings.NewReader("workload operations count=5 hurried=50 timeout=1ms"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Run(t.Context(), plan, harness.Options{})
	if err != nil || len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "hurried changes nothing") {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAPanicInACheckFailsOnlyItsRun(t *testing.T) {
	s := spec()
	s.Checks[0].Holds = func([]protocol.Record) error { panic("oops") }
	if got := outcome(t, s, "A ping"); !strings.HasPrefix(got, "panic: the rule wrong-echo: oops") {
		t.Error(got)
	}
}

func TestBlameOfNoErrorIsNone(t *testing.T) {
	if err := protocol.Blame(nil); err != nil {
		t.Error(err)
	}
}

func TestRandomCrashesDoNotHideAHang(t *testing.T) {
	s := spec()
	s.Operations[1].Run = func(_ protocol.Node, t *sim.Task, _ protocol.Args) (string, error) {
		t.Park()
		return "", nil
	}
	for seed := range 10 {
		got := outcome(t, s, fmt.Sprintf("seed %d\nworkload operations clients=2 count=20\nfaults random only=crash-client", seed))
		if !strings.HasPrefix(got, "no-progress") || !strings.HasSuffix(got, "has not returned") {
			t.Errorf("seed %d: %s", seed, got)
		}
	}
}

func TestResultsAreInTheDigest(t *testing.T) {
	digestOf := func(result string) sim.Digest {
		s := spec()
		s.Operations[0].Run = func(protocol.Node, *sim.Task, protocol.Args) (string, error) { return result, nil }
		run, err := harness.Run(t.Context(), harness.NewPlan(protocol.New(s)), harness.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return run.Digest
	}
	if digestOf("1") == digestOf("2") {
		t.Error("two runs with different results have one digest")
	}
}

func TestGeneratedPlansSurviveTheirFile(t *testing.T) {
	system := protocol.New(spec())
	for seed := range sim.Seed(50) {
		text := harness.Generate(system, seed, harness.Focus{}).String()
		plan, err := harness.Parse(system, "t.sim", strings.NewReader(text))
		if err != nil || plan.String() != text {
			t.Fatalf("%v\n%s", err, text)
		}
	}
}

func TestAMistakeInASpecIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*protocol.Spec[protocol.Node]){
		"no run could fail":              func(s *protocol.Spec[protocol.Node]) { s.Checks = nil },
		"no operation without arguments": func(s *protocol.Spec[protocol.Node]) { s.Final = "echo" },
		`"ping" is taken`:                func(s *protocol.Spec[protocol.Node]) { s.Operations[1].Name = "ping" },
		`did you mean "crash"`:           func(s *protocol.Spec[protocol.Node]) { s.Faults = []string{"crahs"} },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %s", got, want)
				}
			}()
			s := spec()
			spoil(&s)
			protocol.New(s)
		}()
	}
}

func TestAKindOfFaultMayBeNamedInAnyCase(t *testing.T) {
	s := spec()
	s.Faults = []string{"Crash"}
	if plan := harness.Generate(protocol.New(s), 1, harness.Focus{}).String(); !strings.Contains(plan, "faults random only=crash") {
		t.Errorf("no crash in\n%s", plan)
	}
}

func TestAFailureIsSavedWhateverItsCheckIsCalled(t *testing.T) {
	s := spec()
	s.Checks[0] = protocol.Check{Name: "read/write", Holds: func([]protocol.Record) error { return errors.New("broken") }}
	campaign := fuzz.Campaign{Target: fuzz.Target{System: protocol.New(s)}, Seeds: fuzz.Seeds{First: 1, Last: 1}}
	report, err := campaign.Search(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := campaign.Save(t.Context(), report, dir, 0); err != nil {
		t.Fatal(err)
	}
	if file := report.Failures[0].File; file != filepath.Join(dir, "read-write-1.sim") {
		t.Errorf("it is saved as %s", file)
	}
}

func TestAnOperationMayChangeItsArguments(t *testing.T) {
	s := spec()
	s.Operations[1].Run = func(c protocol.Node, t *sim.Task, a protocol.Args) (string, error) {
		n := a.Int(0)
		a[0] = "used"
		return echo(c, t, n)
	}
	if got := outcome(t, s, "A echo 3 => 3"); !strings.HasPrefix(got, "pass") {
		t.Error(got)
	}
}
