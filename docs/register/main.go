// Register tests a majority register, in the manner of Attiya, Bar-Noy and Dolev, with and without a planted bug.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// work reads or writes once, and records what it asked for and was told. Fresh is a value that nobody has written.
func work(c client, record *history.Recorder, fresh uint32) {
	key, process := history.String("x"), int(c.host.Addr())
	if sim.Chance(c.host.Random(), 30) {
		// After an error the write may still take effect, so its call stays open.
		if call := record.Invoke(process, history.Write(key, history.Int(int64(fresh)))); c.write(fresh) == nil {
			call.OK()
		}
		return
	}
	call := record.Invoke(process, history.Read(key, history.Value{}))
	switch value, err := c.read(); {
	case err != nil:
		call.Fail()
	case value == 0:
		call.OK() // nothing has been written
	default:
		call.OK(history.Read(key, history.Int(int64(value))))
	}
}

// run gives three replicas and three clients a fifth of a second under random faults, and checks the history.
func run(seed sim.Seed, hasty bool) (checker.Result, error) {
	s := sim.New(seed)
	w := world.New(s, world.DefaultConfig())
	record, fresh := history.NewRecorder(history.Register), uint32(0)
	replicas := []world.Addr{w.Add("r1", replica).Addr, w.Add("r2", replica).Addr, w.Add("r3", replica).Addr}
	for _, name := range []string{"c1", "c2", "c3"} {
		w.Add(name, func(h *world.Host) world.Receiver {
			h.Go(func(t *sim.Task) {
				for {
					fresh++
					work(client{h, t, replicas, hasty}, record, fresh)
				}
			})
			return nil
		})
	}
	for _, m := range w.Machines() {
		m.Start()
	}
	in := faults.NewInjector(w, "r1", "r2", "r3")
	in.Run(in.DefaultMix(10 * time.Millisecond))
	s.Spawn("end").After(200*time.Millisecond, s.Stop)
	if err := s.Run(context.Background()); err != nil {
		return checker.Result{}, err
	}
	return checker.Check(record.History(), checker.Linearizable)
}

// search describes the first seed that does not pass.
func search(seeds sim.Seed, hasty bool) string {
	for seed := sim.Seed(1); seed <= seeds; seed++ {
		switch result, err := run(seed, hasty); {
		case err != nil:
			log.Fatalf("seed %d: %v", seed, err)
		case result.Verdict == checker.Fail:
			return fmt.Sprintf("seed %d fails. %s", seed, result.Anomalies[0].Message)
		case result.Verdict == checker.Unknown:
			return fmt.Sprintf("seed %d is inconclusive: %s", seed, result.Reason)
		}
	}
	return fmt.Sprintf("%d seeds pass", seeds)
}

func main() {
	fmt.Println("correct:", search(200, false))
	fmt.Println("planted:", search(1000, true))
}
