package protocol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/operation"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// An instance is a protocol in one run. It implements operation.Performer.
type instance[C any] struct {
	*system[C]
	env     *harness.Env
	names   []string     // of the clients that faults can hit
	clients map[string]C // the latest life of each
	records []Record
	moments int
	// watchdog follows the operations of workloads. The script waits for its own.
	watchdog *operation.Watchdog
}

func (s *system[C]) Boot(env *harness.Env) (harness.Instance, error) {
	in := &instance[C]{system: s, env: env, clients: map[string]C{}}
	w := env.NewWorld(world.DefaultConfig(), s.servers...)
	in.watchdog = operation.NewWatchdog(env)
	for _, name := range s.servers {
		w.Add(name, func(h *world.Host) world.Receiver { return s.spec.Servers[name](in.node(h)) })
	}
	for _, name := range s.servers {
		w.Machine(name).Start()
	}
	in.names = slices.Concat(env.Plan.Clients(), operation.AddWorkloads(env, s.kinds))
	for _, name := range in.names {
		in.addClient(name)
	}
	return in, nil
}

func (in *instance[C]) node(h *world.Host) Node { return Node{h, in.env, in.servers} }

func (in *instance[C]) addClient(name string) {
	in.env.AddClient(name, func(h *world.Host) world.Receiver {
		in.clients[name] = in.spec.Client(in.node(h))
		receiver, _ := any(in.clients[name]).(world.Receiver)
		return receiver
	})
}

func (in *instance[C]) Timing() harness.Timing {
	// An operation is taken to be a few round trips that each reach a disk.
	const hopsPerOperation, timeoutsOfPatience = 4, 1000
	config := world.DefaultConfig()
	return harness.Timing{
		Tick:      in.spec.Timeout,
		Operation: hopsPerOperation * (config.NetworkLatency + config.DiskLatency),
		Patience:  timeoutsOfPatience * in.spec.Timeout,
	}
}

// Ready is true at once: a protocol must bear operations that come before it has settled.
func (*instance[C]) Ready() bool { return true }

func (*instance[C]) Resolve(string) string { return "" }

func (in *instance[C]) Mix(kinds []faults.Kind) faults.Mix {
	mix := faults.Mix{Kinds: kinds, Servers: in.servers, Clients: in.names, MaxDrift: harness.MaxDrift, Spares: in.watchdog.Suspects}
	if slices.ContainsFunc(kinds, func(kind faults.Kind) bool { return kind.Name == "jump" }) {
		mix.Services = in.servers // Only their wall clocks jump.
	}
	return mix
}

var errCrashed = errors.New("the client crashed")

func (*instance[C]) Interrupted(string) harness.Answer { return unknown(errCrashed) }

func unknown(err error) harness.Answer {
	answer := harness.Unknown(err)
	answer.Detail = err.Error()
	return answer
}

// Perform records the operation as unknown first, which is what it stays if its client crashes.
func (in *instance[C]) Perform(t *sim.Task, call operation.Call) harness.Answer {
	in.moments++
	i := len(in.records)
	in.records = append(in.records, Record{
		Client: call.Client, Name: call.Kind.Name, Args: call.Args, Outcome: history.Info, Call: in.moments, id: harness.TxnID(i + 1),
	})
	if harness.IsWorkloadClient(call.Client) {
		in.watchdog.Begin(call)
	}
	result, err := in.spec.Operations[in.kindNamed(call.Kind.Name)].Run(in.clients[call.Client], t, slices.Clone(call.Args))
	in.watchdog.End(call.Client)
	// A message's Label need not show its content, so two runs could otherwise differ under one digest.
	in.env.Sim.AddToDigest(fmt.Sprint(result, err == nil))
	if err != nil && !errors.Is(err, ErrRefused) {
		return unknown(err)
	}
	in.moments++
	record := &in.records[i]
	record.Return = in.moments
	record.ended = in.env.Sim.Now()
	if err != nil {
		record.Outcome = history.Fail
		answer := harness.Failed(errorRefused, err)
		answer.Detail = err.Error()
		return answer
	}
	record.Outcome = history.OK
	record.Result = result
	if result == "" {
		return harness.OK()
	}
	var answer harness.Answer
	answer.AddValue(result)
	return answer
}

// WindDown demands that every operation ends, and that the final one then succeeds.
func (in *instance[C]) WindDown() {
	env := in.env
	env.AwaitSteps(func(*harness.Activity) bool { return true })
	if in.spec.Final == "" || env.GaveUp() {
		return
	}
	in.addClient(operation.FinalClient)
	call := operation.Call{Client: operation.FinalClient, Kind: &in.kinds[in.kindNamed(in.spec.Final)]}
	deadline := env.Sim.Now() + in.Timing().Patience
	for {
		attempt := env.Launch(harness.Step{Action: call})
		env.AwaitSteps(func(a *harness.Activity) bool { return a == attempt })
		if !attempt.Done() || attempt.Answer().Err == nil {
			return
		}
		if env.Sim.Now() >= deadline {
			env.Stuck(call.Text() + " still fails: " + attempt.Answer().Detail)
			return
		}
		env.Task.Sleep(in.spec.Timeout)
	}
}
