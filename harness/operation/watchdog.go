package operation

import (
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A Watchdog tells an operation that hangs from one that faults hold up. Once an operation has run for the system's whole
// patience, it ends every fault. If the operation then runs for as long again, it fails the run.
type Watchdog struct {
	env     *harness.Env
	process *sim.Process
	watches map[string]*watch // by client
}

// A watch follows the operations of one client.
type watch struct {
	*Watchdog
	call   Call
	began  sim.Time
	timer  sim.Timer // runs for as long as an operation does
	calmed bool
}

// NewWatchdog returns the watchdog of a run that has its world.
func NewWatchdog(env *harness.Env) *Watchdog {
	d := &Watchdog{env: env, process: env.Sim.Spawn("watchdog"), watches: map[string]*watch{}}
	env.World.AddTap(world.Tap{Changed: func(e world.Changed) {
		if e.Change == world.Crashed {
			d.End(e.Machine)
		}
	}})
	return d
}

// Begin starts to watch an operation.
func (d *Watchdog) Begin(call Call) {
	w := d.watches[call.Client]
	if w == nil {
		w = &watch{Watchdog: d}
		d.watches[call.Client] = w
	}
	w.call, w.began = call, d.env.Sim.Now()
	w.calmed = false
	w.wait()
}

// End stops watching a client's operation, if it has one.
func (d *Watchdog) End(client string) {
	if w := d.watches[client]; w != nil {
		w.timer.Stop()
	}
}

// Suspects reports whether a client's operation has run for so long that it may hang. A random crash must then spare
// the client, or it would turn the hang into an unknown result.
func (d *Watchdog) Suspects(client string) bool {
	const usualTicks = 2
	w := d.watches[client]
	return w != nil && w.timer.Running() && d.env.Sim.Now()-w.began > usualTicks*d.env.Instance.Timing().Tick
}

func (w *watch) wait() { w.process.Set(&w.timer, w.env.Instance.Timing().Patience, w) }

// Fire implements sim.Handler.
func (w *watch) Fire() {
	env := w.env
	if w.calmed {
		env.Stuck("`" + w.call.Client + " " + w.call.Text() + "` has not returned")
		env.GiveUp("an operation has not returned")
		env.Sim.Stop()
		return
	}
	env.Note("an operation took so long that every fault was ended, to see whether it hangs")
	env.Injector.Calm()
	w.calmed = true
	w.wait()
}
