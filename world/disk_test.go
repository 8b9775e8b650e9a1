package world_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

func write(task *sim.Task, m *world.Machine, records ...[]byte) {
	for _, record := range records {
		m.Host().Append(record)
	}
	m.Host().Sync(nil, sim.Func(task.Wake))
	task.Park()
}

func reboot(m *world.Machine, loss world.Loss) [][]byte {
	m.Crash(loss)
	m.Start()
	return m.Host().Recover()
}

func same(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

func TestCrashKeepsWhatWasSyncedAndAPrefixOfTheRest(t *testing.T) {
	type life struct {
		Synced, Unsynced [][]byte
		Loss             world.Loss
	}
	records := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 20), 0, 4)
	losses := rapid.SampledFrom([]world.Loss{world.AnyLoss, world.KeepUnsynced, world.LoseUnsynced, world.TearUnsynced})
	lives := rapid.Custom(func(t *rapid.T) life {
		return life{records.Draw(t, "synced"), records.Draw(t, "unsynced"), losses.Draw(t, "loss")}
	})
	rapid.Check(t, func(t *rapid.T) {
		r, lives := drawRig(t), rapid.SliceOfN(lives, 1, 5).Draw(t, "lives")
		r.play(t, func(task *sim.Task) {
			var journal [][]byte
			for _, l := range lives {
				write(task, r.a, l.Synced...)
				for _, record := range l.Unsynced {
					r.a.Host().Append(record)
				}
				all := slices.Concat(journal, l.Synced, l.Unsynced)
				least, most := len(all)-len(l.Unsynced), len(all)
				switch l.Loss {
				case world.KeepUnsynced:
					least = most
				case world.LoseUnsynced:
					most = least
				case world.TearUnsynced:
					most = max(least, most-1)
				}
				got := reboot(r.a, l.Loss)
				if len(got) < least || len(got) > most || !same(got, all[:len(got)]) {
					t.Errorf("recovered %q, want %d to %d of %q", got, least, most, all)
					return
				}
				journal = all[:len(got)]
			}
		})
	})
}

func TestSyncCoversOnlyWhatCameBeforeIt(t *testing.T) {
	r := plainRig()
	r.a.Disk.Install([]byte("installed"))
	r.play(t, func(task *sim.Task) {
		h := r.a.Host()
		h.Append([]byte("before"))
		h.Sync(nil, sim.Func(task.Wake))
		h.Append([]byte("after"))
		h.Sync(nil, sim.Func(func() { t.Error("a sync finishes after the crash") }))
		task.Park()
		r.a.Crash(world.LoseUnsynced)
		h.Append([]byte("dead"))
		r.a.Start()
		if got := fmt.Sprintf("%s", r.a.Host().Recover()); got != "[installed before]" {
			t.Error(got)
		}
	})
}

func TestSyncsFinishInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRig(t)
		gaps := rapid.SliceOf(rapid.Int64Range(0, int64(2*ms))).Draw(t, "gaps")
		var done []int
		r.play(t, func(task *sim.Task) {
			for i, gap := range gaps {
				r.a.Host().Sync(nil, sim.Func(func() { done = append(done, i) }))
				task.Sleep(time.Duration(gap))
			}
		})
		if len(done) != len(gaps) || !slices.IsSorted(done) {
			t.Errorf("of %d syncs, %v finished", len(gaps), done)
		}
	})
}

func TestSlowDiskDelaysSyncsUntilItEnds(t *testing.T) {
	r := plainRig()
	r.play(t, func(task *sim.Task) {
		r.a.Disk.Slow(time.Second)
		write(task, r.a)
		slow := r.Sim.Now()
		r.a.Disk.Slow(0)
		write(task, r.a)
		if fast := r.Sim.Now() - slow; slow < time.Second/2 || fast > world.DefaultConfig().DiskLatency {
			t.Errorf("the syncs took %s and %s", slow, fast)
		}
	})
}

// Wherever a crash falls, it leaves the old journal or the new one, and the new one once its sync has finished.
func TestRewriteIsAtomic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRig(t)
		wait := time.Duration(rapid.IntRange(0, 12).Draw(t, "tenths")) * ms / 10
		loss := world.Loss(rapid.IntRange(0, int(world.TearUnsynced)).Draw(t, "loss"))
		r.play(t, func(task *sim.Task) {
			write(task, r.a, []byte("old"))
			h, want := r.a.Host(), "[old]"
			h.Rewrite()
			h.Append([]byte("new"))
			h.Append([]byte("newer"))
			h.Sync(nil, sim.Func(func() { want = "[new newer]" }))
			task.Sleep(wait)
			if got := fmt.Sprintf("%s", reboot(r.a, loss)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	})
}
