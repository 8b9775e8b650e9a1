package generate

import (
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

// knobs are the settings that are not times: how often a run changes each, in percent, and to what.
var knobs = []struct {
	name    string
	percent int
	values  []string
}{
	{"locks", 40, []string{"pipelined", "persistent"}},
	{"amend-lost-locks", 15, []string{"false"}},
	{"memlock-peer-limit", 40, []string{"1B", "100B", "100B", "200B", "200B", "300B"}},
	{"memlock-store-limit", 8, []string{"100B", "300B"}},
	{"pipelined-fallback", 10, []string{"true"}},
	{"async-apply-prewrite", 15, []string{"true"}},
	{"only-versions-conflict", 5, []string{"true"}},
	{"prewrite-kills-holder", 5, []string{"false"}},
	{"short-value-limit", 8, []string{"0B"}},
	{"latch-slots", 8, []string{"1", "3"}},
	{"resolve-lock-batch", 15, []string{"1", "2"}},
	{"resolve-lite-threshold", 40, []string{"1"}},
	{"heartbeat-pushes", 8, []string{"true"}},
	{"heartbeat-txn-size", 8, []string{"0B"}},
	{"readers-push", 8, []string{"false"}},
	{"resolve-before-wait", 15, []string{"true"}},
	{"resolver-asks-primary", 5, []string{"false"}},
	{"batch-size", 40, []string{"1B"}},
	{"gc-scan-limit", 25, []string{"1", "2"}},
	{"gc-batch-keys", 60, []string{"1", "2"}},
	{"network-reorder", 20, []string{"true"}},
	{"transfer-fence", 10, []string{"always", "never"}},
	{"transfer-max-lag", 5, []string{"2", "8"}},
	{"merge-lock-limit", 3, []string{"100B"}},
	{"raft-log-limit", 30, []string{"2", "8", "32"}},
	{"journal-limit", 20, []string{"1B", "2KiB"}},
}

func (g *generator) drawSettings(interleaved bool) {
	// A generated scenario looks for new bugs, so the known holes are closed.
	if g.profile.has("rules") {
		g.set("rules", config.Repaired)
	}
	for _, knob := range knobs {
		if g.chance(knob.percent) && g.profile.has(knob.name) {
			g.set(knob.name, sim.Pick(g, knob.values...))
		}
	}
	usualTick := drawTick(g, interleaved)
	g.fitTick(usualTick)
	// With short TTLs, locks expire within a few round trips, so resolvers race live transactions all the time.
	shortTTLs := g.chance(25)
	if shortTTLs || g.chance(15) {
		g.set("timestamp-granularity", "1ms")
	} else if g.chance(15) {
		g.set("timestamp-granularity", "500ms")
	}
	// A patient client keeps TiKV's long timeouts, so it is still waiting when a late request lands.
	patient := interleaved && g.chance(g.profile.patientPercent)
	c := config.Default()
	g.times = map[string]time.Duration{}
	g.timeouts = []time.Duration{2 * config.ElectionTicks * g.tick}
	for _, t := range []struct {
		name          string
		standard      time.Duration
		percent       int
		tenths        []time.Duration // of a tick
		waited, isTTL bool            // isTTL also marks the times that must shrink with the TTLs
	}{
		{"lock-ttl", c.LockTTL, 30, []time.Duration{1, 10}, true, true},
		{"managed-lock-ttl", c.ManagedLockTTL, 60, []time.Duration{5, 20, 40}, true, true},
		{"heartbeat-interval", c.HeartbeatInterval, 40, []time.Duration{3, 10, 200}, false, false},
		{"wait-for-lock-timeout", c.WaitForLockTimeout, 20, []time.Duration{1, 30}, true, true},
		{"lock-wait-timeout", c.LockWaitTimeout, 90, []time.Duration{5, 30, 100}, true, false},
		{"rpc-timeout", c.RPCTimeout, 85, []time.Duration{5, 20, 50}, true, false},
		{"retry-budget", c.RetryBudget, 80, []time.Duration{2, 20, 100}, false, false},
		{"command-deadline", c.CommandDeadline, 30, []time.Duration{1, 10}, true, false},
		{"async-commit-window", c.AsyncCommitWindow, 70, []time.Duration{1, 5, 900, 900, 900}, false, false},
		{"timestamp-cache-lifetime", c.TimestampCacheLifetime, 30, []time.Duration{1}, false, true},
		{"memlock-reactivate-after", c.MemlockReactivate, 20, []time.Duration{1, 20}, false, false},
		{"gc-life-time", c.GCLifeTime, 100, []time.Duration{0, 1, 10, 50}, false, false},
	} {
		tick := g.tick
		if t.name == "retry-budget" {
			// It pays for sleeps of a fixed length, so it stands for a number of tries. Slow settings already make each try longer.
			tick = usualTick
		}
		value := t.standard / time.Millisecond * tick / 1000
		switch {
		case patient && (t.name == "rpc-timeout" || t.name == "retry-budget"):
		case shortTTLs && t.isTTL && g.chance(75):
			value = sim.Pick[time.Duration](g, 1, 3, 10) * time.Millisecond
		case g.chance(t.percent):
			value = sim.Pick(g, t.tenths...) * tick / 10
		}
		if t.name == "lock-wait-timeout" {
			value = min(value, 50*g.times["wait-for-lock-timeout"]) // a statement polls once each wait-for-lock-timeout
		}
		value = max(value, g.profile.least(t.name, g.tick))
		if chosen, found := g.chosenTime(t.name); found {
			value = chosen
		} else if value != t.standard && g.profile.has(t.name) {
			g.set(t.name, value)
		}
		g.times[t.name] = value
		if t.waited && value <= mostTicksWaited*g.tick && !slices.Contains(g.timeouts, value) {
			g.timeouts = append(g.timeouts, value)
		}
	}
}

// mostTicksWaited keeps a script from sleeping through a very long timeout of the user's.
const mostTicksWaited = 100

// drawTick returns the tick for default settings. An interleaving says when time passes, so it can keep TiKV's.
// A load must meet its timeouts within a hundred transactions.
func drawTick(c sim.Choices, interleaved bool) time.Duration {
	if interleaved {
		return config.Default().RaftTick
	}
	return sim.Pick(c, 50*time.Millisecond, 100*time.Millisecond)
}

// fitTick fits the tick to the user's settings.
func (g *generator) fitTick(usual time.Duration) {
	g.tick = usual
	chosenTick, tickIsChosen := g.chosenTime("raft-tick")
	if tickIsChosen {
		g.tick = chosenTick
	}
	g.tick = max(g.tick, g.chosenConfig().RoomyTick()).Round(time.Millisecond)
	if !tickIsChosen && g.tick != config.Default().RaftTick {
		g.set("raft-tick", min(g.tick, config.LongestRaftTick))
	}
}

// chosenConfig returns the defaults with the user's settings. It has the run's latencies, since none is drawn.
func (g *generator) chosenConfig() *config.Config {
	chosen, _ := script.Config(&script.Scenario{Settings: g.Settings}) // the run reports a setting that is wrong
	return &chosen
}

// chosenTime returns the user's value of a setting that is a time.
func (g *generator) chosenTime(name string) (time.Duration, bool) {
	for _, setting := range slices.Backward(g.Settings) {
		if strings.EqualFold(setting.Name, name) {
			value, err := time.ParseDuration(strings.ToLower(setting.Value))
			return value, err == nil
		}
	}
	return 0, false
}
