package transcript

import (
	"fmt"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

type faultLog struct {
	// started has each machine that has run, with what its card says of its condition.
	started map[string]*Contents
	// networkFaults has those since the network last healed, by their text in a file.
	networkFaults map[string]bool
	// holding has the names of the rules that have caught something since their last release.
	holding map[string]bool
	caught  map[ruleAt]bool
}

// A ruleAt is a rule on one machine or, with no machine, anywhere.
type ruleAt struct {
	rule    faults.Rule
	machine string
}

func newFaultLog() faultLog {
	return faultLog{started: map[string]*Contents{}, networkFaults: map[string]bool{}, holding: map[string]bool{}, caught: map[ruleAt]bool{}}
}

// conditions are what a machine's lane and card say after a change. The other changes leave it running.
var conditions = map[world.Change]string{world.Crashed: "down", world.Paused: "paused"}

func (t *Transcript) machineChanged(e world.Changed) *Note {
	if t.started[e.Machine] == nil {
		t.started[e.Machine] = new(t.Board.NewContents(Panel{Machine: e.Machine, Section: condition}))
		t.machines = append(t.machines, e.Machine)
		return nil
	}
	t.Bands.Set(e.Machine, BandDown, conditions[e.Change])
	t.started[e.Machine].Set("", 0, Value{Text: conditions[e.Change], Mark: MarkWarning})
	note := t.Say(Fault, Notable, string(e.Change), e.Machine)
	if e.Change == world.Started {
		return note.Word("%s restarts", e.Machine)
	}
	if e.Change == world.Crashed {
		t.Bands.Set(e.Machine, BandLeader, "")
		t.Board.Wipe(e.Machine, func(p Panel) bool { return p.Section.Volatile })
	}
	if t.IsClient(e.Machine) {
		note.About(t.Client(e.Machine).Txn)
	}
	return note.Word("%s %s", e.Machine, e.Change)
}

func (t *Transcript) faultInjected(fault faults.Fault) *Note {
	text := fault.String()
	t.AddRow(sim.Digest(0).WithText(text))
	note := t.Say(Fault, Notable, "fault", "").With(text)
	switch f := fault.(type) {
	case faults.Crash, faults.Restart, faults.Pause, faults.Resume, faults.Custom, faults.On, faults.Rule:
		return nil // What it does is told when it happens.
	case faults.Release:
		note.Word("the rule %s is released", Word(f.Name))
		if !t.holding[f.Name] {
			note.Weight = Minor
		}
		delete(t.holding, f.Name)
	case faults.Isolate:
		note.Where = f.Who
		note.Word("%s is cut off from the other servers, though clients still reach it", f.Who)
		t.networkFails(note, text)
	case faults.Partition, faults.Cut, faults.SlowLink, faults.Flaky:
		note.Word("the network fails: %s", text)
		t.networkFails(note, text)
	case faults.Heal:
		note.Word("the network heals")
		if len(t.networkFaults) == 0 {
			note.Weight = Minor
		}
		clear(t.networkFaults)
		t.Bands.Set("", BandNetwork, "")
	case faults.SlowDisk:
		note.Where = f.Who
		note.Word("%s's disk now takes %s longer to sync", f.Who, f.Extra)
	case faults.Drift:
		note.Where = f.Who
		note.Word("%s's clock now drifts by %d%%", f.Who, f.Percent)
	case faults.Jump:
		note.Where = f.Who
		note.Word("%s's clock jumps by %s", f.Who, f.By)
	case Phrased:
		note.Word("a fault strikes, to %s", f.Phrase())
	default:
		quote(note, "a fault strikes: "+text)
	}
	return note
}

// networkFails plays down a fault of the network that is already in force.
func (t *Transcript) networkFails(note *Note, fault string) {
	if t.networkFaults[fault] {
		note.Weight = Minor
	}
	t.networkFaults[fault] = true
	t.Bands.Set("", BandNetwork, fault)
}

var ruleEffects = map[faults.Verb]string{faults.Hold: "held", faults.Drop: "lost", faults.Copy: "copied"}

// RuleEffect words what a rule does to what it catches, and which rule that is: "held" and "(hold h1)".
func RuleEffect(rule faults.Rule) (effect, name string) {
	return ruleEffects[rule.Verb], fmt.Sprintf("(%s %s)", rule.Verb, Word(rule.Name))
}

// ruleCaught tells what a rule has caught. Only its first catch on each machine is notable.
func (t *Transcript) ruleCaught(e faults.Caught) *Note {
	site := e.Site
	effect, name := RuleEffect(e.Rule)
	note := t.Say(Fault, Minor, "caught", site.At).With(e.Rule.Name, site.Point.String(), site.From)
	note.Disturbance = true
	if site.From == "" {
		note.Word("the %s stage on %s is %s %s", site.Point, site.At, effect, name)
	} else {
		note.Word("the message %s from %s to %s is %s %s", site.Point, site.From, site.At, effect, name)
	}
	here := ruleAt{e.Rule, site.At}
	anywhere := ruleAt{rule: e.Rule}
	if !t.caught[here] {
		note.Weight = Notable
		note.Spare = t.caught[anywhere]
	}
	t.caught[here] = true
	t.caught[anywhere] = true
	t.holding[e.Rule.Name] = true
	return note
}
