package scenarios

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/scenarios/workload"
	"github.com/txnsim/txnsim/sim"
)

// A load is one workload step: its transactions, and the clients that share them.
type load struct {
	run  *workload.Run
	pool *harness.Workload
}

func (c *cluster) addLoads() {
	for step, w := range harness.ActionsOf[script.Workload](c.env.Plan) {
		number := len(c.loads) + 1
		kind := slices.IndexFunc(workload.Kinds(), func(k workload.Kind) bool { return strings.EqualFold(k.Defaults.Name, w.Name) })
		run := workload.New(workload.Kinds()[kind], w, number, c.layout, c.env.Sim.Now)
		pool := &harness.Workload{Step: step, Think: w.Think, Clients: c.env.NextWorkloadClients(w.Clients), Left: run.Left}
		pool.Serve = func(t *sim.Task, client string, random *rand.Rand) { run.Serve(t, c.sessions[client], random) }
		for _, name := range pool.Clients {
			c.addSession(name)
		}
		c.env.AddWorkload(pool)
		c.loads = append(c.loads, load{run, pool})
	}
}

// Do implements workload.Session.
func (s *session) Do(t *sim.Task, statement script.Statement) script.Result {
	env := s.cluster.env
	env.Generated(t)
	action := script.Client{Name: s.name, Statement: statement}
	if !env.Traced() {
		return s.Execute(t, action)
	}
	step := harness.Step{Action: action}
	env.Sim.Emit(harness.StepBegan{Step: step})
	result := s.Execute(t, action)
	env.Sim.Emit(harness.StepEnded{Step: step, Result: action.Answer(result).String(), Err: result.Err})
	return result
}
