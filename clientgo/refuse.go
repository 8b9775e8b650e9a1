package clientgo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/clientgo/client"
	"github.com/txnsim/txnsim/clientgo/lockstep"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// modelClientDefects are planted, wholly or in part, in the model client.
var modelClientDefects = defect.SetOf(
	defect.ResolverCachesPessimisticVerdict, defect.CleanupAfterUnknownCommit, defect.BypassListSurvivesNewReadTS,
	defect.HeartbeatStartsLate, defect.GCSkipsMergedRange, defect.AsyncCommitOKAfterRollback,
	defect.FallbackPrimaryNeverExpires, defect.SecondaryCommitsFirst,
)

// modelClientVariants are the settings that make the model client follow an article where client-go does not.
var modelClientVariants = []struct {
	name    string
	differs func(*config.Config) bool
}{
	{"heartbeat-pushes", func(c *config.Config) bool { return c.HeartbeatPushes }},
	{"only-versions-conflict", func(c *config.Config) bool { return c.OnlyVersionsConflict }},
	{"readers-push", func(c *config.Config) bool { return !c.ReadersPush }},
	{"resolve-before-wait", func(c *config.Config) bool { return c.ResolveBeforeWait }},
	{"resolver-asks-primary", func(c *config.Config) bool { return !c.ResolverAsksPrimary }},
}

const heartbeatSetting = "heartbeat-interval"

// heartbeatInterval is client-go's, which has no setting for it.
func heartbeatInterval(c *config.Config) time.Duration {
	return max(c.ManagedLockTTL/2, time.Millisecond)
}

// impliedSettings tell the checkers what client-go does whatever a plan says.
// A heartbeat is due only once its timer must have acted, which the lockstep can delay.
func impliedSettings(plan *harness.Plan) []harness.Setting {
	c, _ := script.Config(plan) // the boot reports a setting that is wrong
	interval := heartbeatInterval(&c)
	return []harness.Setting{{Name: heartbeatSetting, Value: (interval + lockstep.MostLate(interval)).String()}}
}

// Refuse implements harness.Restricted.
func (s *System) Refuse(plan *harness.Plan) error {
	if err := refuseSetUp(plan); err != nil {
		return &harness.Error{File: plan.Name, Err: err}
	}
	for _, step := range plan.Steps {
		if err := s.refuseStep(plan, step); err != nil {
			return &harness.Error{File: plan.Name, Line: step.Line, Err: fmt.Errorf("%.80s: %w", step.Action, err)}
		}
	}
	return nil
}

func refuseSetUp(plan *harness.Plan) error {
	c, err := script.Config(plan)
	if err != nil {
		return err
	}
	for _, name := range plan.Defects {
		if d, _ := defect.Lookup(name); modelClientDefects.Has(d) {
			return fmt.Errorf("defect %s is planted in the model client: run it with simrun", d)
		}
	}
	for _, variant := range modelClientVariants {
		if variant.differs(&c) {
			return fmt.Errorf("setting %s changes the model client, and client-go has only its default: run it with simrun", variant.name)
		}
	}
	isHeartbeat := func(setting harness.Setting) bool { return strings.EqualFold(setting.Name, heartbeatSetting) }
	if slices.ContainsFunc(plan.Settings, isHeartbeat) && c.HeartbeatInterval != heartbeatInterval(&c) {
		return fmt.Errorf("setting %s: client-go sends a heartbeat every half of managed-lock-ttl, which is every %s", heartbeatSetting, heartbeatInterval(&c))
	}
	for _, row := range script.LayoutOf(plan).Load {
		if row.Value == "" {
			return fmt.Errorf("load %.64q: %w", row.Key, errEmptyValue)
		}
	}
	return nil
}

var (
	errEmptyValue = errors.New("client-go takes an empty value for an absent key")
	errNoContext  = errors.New("client-go takes no context for this statement, so it can have no timeout")
	errDrift      = errors.New("client-go reads the clock that all clients share, so one client's cannot drift")
)

// refuseStep looks at a step and at each one that it arms.
func (s *System) refuseStep(plan *harness.Plan, step harness.Step) (err error) {
	step.Rewrite(func(step harness.Step) harness.Step {
		err = errors.Join(err, s.refuseAction(plan, step.Action))
		return step
	})
	return err
}

func (s *System) refuseAction(plan *harness.Plan, action harness.Action) error {
	switch action := action.(type) {
	case script.Client:
		return refuseStatement(action)
	case harness.On:
		return s.refusePoint(action.Moment.Point)
	case harness.ExpectProbe:
		return s.refusePoint(action.Probe)
	case harness.RandomFaults:
		return s.refusePoint(action.Focus)
	case harness.Fault:
		drift, ok := action.Step.(faults.Drift)
		if ok && drift.Percent != 0 && !isServer(plan, drift.Who) {
			return errDrift
		}
	}
	return nil
}

func isServer(plan *harness.Plan, who string) bool {
	_, isLeader := script.LeaderKey(who)
	layout := script.LayoutOf(plan)
	return isLeader || who == script.PD || slices.Contains(layout.PDNames(), who) || slices.Contains(layout.StoreNames(), who)
}

func refuseStatement(step script.Client) error {
	write, ok := step.Statement.(script.Write)
	switch {
	case ok && write.Op != txn.OpDelete && write.Value == "":
		return errEmptyValue
	case step.Timeout > 0 && !takesContext(step.Statement):
		return errNoContext
	}
	return nil
}

func takesContext(statement script.Statement) bool {
	switch statement.(type) {
	case script.Scan, script.Rollback:
		return false
	}
	return true
}

func (s *System) refusePoint(name string) error {
	points := s.Catalog().Points.Match(name)
	if len(points) > 0 && !slices.ContainsFunc(points, client.Reaches) {
		return fmt.Errorf("probe %s is inside the model client: run it with simrun", name)
	}
	return nil
}
