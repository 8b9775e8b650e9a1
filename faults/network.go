package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/world"
)

// Isolate cuts a server off from the other servers. Clients still reach it.
type Isolate struct{ Who string }

func (f Isolate) String() string { return "isolate " + Word(f.Who) }

// Inject implements Fault.
func (f Isolate) Inject(in *Injector) {
	in.withMachine(f.Who, func(m *world.Machine) {
		others := slices.Clone(in.servers)
		if slices.Contains(in.Replicas, m.Name) {
			others = append(others, in.Replicas...)
		}
		others = slices.DeleteFunc(others, func(name string) bool { return name == m.Name })
		Partition{[][]string{{m.Name}, others}}.Inject(in)
	})
}

// End implements Step.
func (Isolate) End() Step { return Heal{} }

// Rename implements Step.
func (f Isolate) Rename(r Renamer) Step { return Isolate{r.machine(f.Who)} }

// Simpler implements Step.
func (Isolate) Simpler() []Step { return nil }

// Partition cuts every link between its sides. A machine on no side still reaches them all.
type Partition struct{ Sides [][]string }

func (f Partition) String() string {
	text := "partition"
	for _, side := range f.Sides {
		text += " " + joinNames(side)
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

// End implements Step.
func (Partition) End() Step { return Heal{} }

// Rename implements Step.
func (f Partition) Rename(r Renamer) Step { return Partition{mapSlice(f.Sides, r.machines)} }

// Simpler implements Step.
func (f Partition) Simpler() []Step {
	return narrower(f.Sides, func(sides [][]string) Step { return Partition{sides} })
}

// Cut loses what some machines send to others, and leaves the way back open.
type Cut struct{ From, To []string }

func (f Cut) String() string { return "cut " + joinNames(f.From) + " " + joinNames(f.To) }

// Inject implements Fault.
func (f Cut) Inject(in *Injector) {
	for _, from := range f.From {
		for _, to := range f.To {
			in.withMachine(from, func(a *world.Machine) { in.withMachine(to, func(b *world.Machine) { in.world.Cut(a, b) }) })
		}
	}
}

// End implements Step.
func (Cut) End() Step { return Heal{} }

// Rename implements Step.
func (f Cut) Rename(r Renamer) Step { return Cut{r.machines(f.From), r.machines(f.To)} }

// Simpler implements Step.
func (f Cut) Simpler() []Step {
	return narrower([][]string{f.From, f.To}, func(sides [][]string) Step { return Cut{sides[0], sides[1]} })
}

// narrower returns what is simpler than a fault between sides: the isolation of one machine, or the same fault with fewer machines.
func narrower(sides [][]string, between func(sides [][]string) Step) []Step {
	simpler := mapSlice(slices.Concat(sides...), func(who string) Step { return Isolate{who} })
	for i, side := range sides {
		for _, rest := range Fewer(side) {
			narrowed := slices.Clone(sides)
			narrowed[i] = rest
			simpler = append(simpler, between(narrowed))
		}
	}
	return simpler
}

func joinNames(names []string) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = listItem(name)
	}
	return cmp.Or(strings.Join(items, ","), Word(""))
}

// listItem quotes the argument of an alias such as leader(KEY) by itself, if its parentheses could hide where the alias ends.
func listItem(name string) string {
	alias, rest, _ := strings.Cut(name, "(")
	argument, closed := strings.CutSuffix(rest, ")")
	if closed && strings.ContainsAny(argument, "()") {
		return Word(alias+"(") + quoted(argument) + ")"
	}
	return Word(name)
}

// Flaky makes the network lose, duplicate or delay some of its messages.
type Flaky world.Flakiness

func (f Flaky) String() string { return fmt.Sprintf("flaky %d%% %s", f.Percent, f.Delay) }

// Inject implements Fault.
func (f Flaky) Inject(in *Injector) { in.world.SetFlakiness(world.Flakiness(f)) }

// End implements Step.
func (f Flaky) End() Step {
	if f.Percent == 0 {
		return nil
	}
	return Heal{}
}

// Rename implements Step.
func (f Flaky) Rename(Renamer) Step { return f }

// Simpler implements Step.
func (f Flaky) Simpler() []Step {
	return mapSlice(Rounder(f.Delay), func(d time.Duration) Step { return Flaky{f.Percent, d} })
}

// SlowLink adds Extra to the time that messages take from one machine to another, and leaves the way back as it is.
type SlowLink struct {
	From, To string
	Extra    time.Duration
}

func (f SlowLink) String() string {
	return fmt.Sprintf("slow-link %s %s %s", Word(f.From), Word(f.To), f.Extra)
}

// Inject implements Fault.
func (f SlowLink) Inject(in *Injector) {
	in.withMachine(f.From, func(from *world.Machine) {
		in.withMachine(f.To, func(to *world.Machine) { in.world.Slow(from, to, f.Extra) })
	})
}

// End implements Step.
func (SlowLink) End() Step { return Heal{} }

// Rename implements Step.
func (f SlowLink) Rename(r Renamer) Step {
	return SlowLink{r.machine(f.From), r.machine(f.To), f.Extra}
}

// Simpler implements Step.
func (f SlowLink) Simpler() []Step {
	rounder := mapSlice(Rounder(f.Extra), func(d time.Duration) Step { return SlowLink{f.From, f.To, d} })
	return append([]Step{Cut{[]string{f.From}, []string{f.To}}}, rounder...)
}

// Heal ends every Isolate, Partition, Cut, SlowLink and Flaky.
type Heal struct{}

func (Heal) String() string { return "heal" }

// Inject implements Fault.
func (Heal) Inject(in *Injector) { in.world.Heal() }

// End implements Step.
func (Heal) End() Step { return nil }

// Rename implements Step.
func (Heal) Rename(Renamer) Step { return Heal{} }

// Simpler implements Step.
func (Heal) Simpler() []Step { return nil }
