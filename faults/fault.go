// Package faults describes faults as data, injects them into a world, and mixes them at random.
//
// A fault's String is its step in a scenario file. Who, in a fault, is a machine's name,
// Here, or any name that the Injector's Resolve knows.
package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/world"
)

// A Fault is something that can be done to a world.
type Fault interface {
	Inject(*Injector)
	String() string
}

// Here names the machine at which a trigger fired.
const Here = "here"

// Word quotes text, if need be, so that it is one word of a step.
func Word(text string) string {
	plain := func(r rune) bool { return r > ' ' && !strings.ContainsRune("\"\\#&\x7f", r) }
	if text != "" && !strings.HasPrefix(text, "=>") && strings.IndexFunc(text, func(r rune) bool { return !plain(r) }) < 0 {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// Crash kills a machine's program.
type Crash struct {
	Who  string
	Loss world.Loss
}

// LossNames are the words for each world.Loss after crash.
var LossNames = [...]string{world.KeepUnsynced: "keep", world.LoseUnsynced: "lose", world.TearUnsynced: "tear"}

func (f Crash) String() string {
	if f.Loss == world.AnyLoss {
		return "crash " + Word(f.Who)
	}
	return "crash " + Word(f.Who) + " unsynced=" + LossNames[f.Loss]
}

// Inject implements Fault.
func (f Crash) Inject(in *Injector) { in.each(f.Who, func(m *world.Machine) { m.Crash(f.Loss) }) }

// Restart boots a machine that is down.
type Restart struct{ Who string }

func (f Restart) String() string { return "restart " + Word(f.Who) }

// Inject implements Fault.
func (f Restart) Inject(in *Injector) { in.each(f.Who, (*world.Machine).Start) }

// Pause freezes a machine's program.
type Pause struct{ Who string }

func (f Pause) String() string { return "pause " + Word(f.Who) }

// Inject implements Fault.
func (f Pause) Inject(in *Injector) { in.each(f.Who, (*world.Machine).Pause) }

// Resume ends a Pause.
type Resume struct{ Who string }

func (f Resume) String() string { return "resume " + Word(f.Who) }

// Inject implements Fault.
func (f Resume) Inject(in *Injector) { in.each(f.Who, (*world.Machine).Resume) }

// Isolate cuts a server off from the other servers. Clients still reach it.
type Isolate struct{ Who string }

func (f Isolate) String() string { return "isolate " + Word(f.Who) }

// Inject implements Fault.
func (f Isolate) Inject(in *Injector) {
	in.each(f.Who, func(m *world.Machine) {
		others := slices.DeleteFunc(slices.Clone(in.servers), func(name string) bool { return name == m.Name })
		Partition{[][]string{{m.Name}, others}}.Inject(in)
	})
}

// Partition cuts every link between its sides. A machine on no side still reaches them all.
type Partition struct{ Sides [][]string }

func (f Partition) String() string {
	text := "partition"
	for _, side := range f.Sides {
		text += " " + list(side)
	}
	return text
}

// Inject implements Fault.
func (f Partition) Inject(in *Injector) {
	for i, from := range f.Sides {
		for j, to := range f.Sides {
			if i != j {
				Cut{from, to}.Inject(in)
			}
		}
	}
}

// Cut loses what some machines send to others, and leaves the way back open.
type Cut struct{ From, To []string }

func (f Cut) String() string { return "cut " + list(f.From) + " " + list(f.To) }

// Inject implements Fault.
func (f Cut) Inject(in *Injector) {
	for _, from := range f.From {
		for _, to := range f.To {
			in.each(from, func(a *world.Machine) { in.each(to, func(b *world.Machine) { in.world.Cut(a, b) }) })
		}
	}
}

func list(names []string) string { return Word(strings.Join(names, ",")) }

// Flaky makes the network lose, duplicate or delay some of its messages.
type Flaky world.Flakiness

func (f Flaky) String() string { return fmt.Sprintf("flaky %d%% %s", f.Percent, f.Delay) }

// Inject implements Fault.
func (f Flaky) Inject(in *Injector) { in.world.SetFlakiness(world.Flakiness(f)) }

// Heal ends every Isolate, Partition, Cut and Flaky.
type Heal struct{}

func (Heal) String() string { return "heal" }

// Inject implements Fault.
func (Heal) Inject(in *Injector) { in.world.Heal() }

// SlowDisk adds up to Extra to each of a machine's syncs. Zero ends it.
type SlowDisk struct {
	Who   string
	Extra time.Duration
}

func (f SlowDisk) String() string { return fmt.Sprintf("slow-disk %s %s", Word(f.Who), f.Extra) }

// Inject implements Fault.
func (f SlowDisk) Inject(in *Injector) {
	in.each(f.Who, func(m *world.Machine) { m.Disk.Slow(f.Extra) })
}

// Drift makes a machine's clock gain or lose time. Zero ends it.
type Drift struct {
	Who     string
	Percent int
}

func (f Drift) String() string { return fmt.Sprintf("drift %s %d%%", Word(f.Who), f.Percent) }

// Inject implements Fault.
func (f Drift) Inject(in *Injector) {
	in.each(f.Who, func(m *world.Machine) { m.Clock.Drift(f.Percent) })
}

// Jump moves a machine's wall clock forwards or back.
type Jump struct {
	Who string
	By  time.Duration
}

func (f Jump) String() string { return fmt.Sprintf("jump %s %s", Word(f.Who), f.By) }

// Inject implements Fault.
func (f Jump) Inject(in *Injector) { in.each(f.Who, func(m *world.Machine) { m.Clock.Jump(f.By) }) }

// Custom is a fault that only the system under test understands, such as a change of leader.
type Custom struct{ Step fmt.Stringer }

func (f Custom) String() string { return f.Step.String() }

// Inject implements Fault.
func (f Custom) Inject(in *Injector) { in.Perform(f.Step) }
