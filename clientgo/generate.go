package clientgo

import (
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios/generate"
	"github.com/txnsim/txnsim/sim"
)

// Generate implements harness.System. It draws what the model's generator does, less what client-go cannot run.
func (s *System) Generate(c sim.Choices, focus harness.Focus) *harness.Plan {
	plan := generate.ForClientGo(s, c, focus)
	plan.DeleteSteps(func(step harness.Step) bool { return s.refuseStep(plan, step) != nil })
	return plan
}
