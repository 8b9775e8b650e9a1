package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// RawClient is who raw commands say that they come from.
const RawClient = "raw"

// Raw sends one command to the leader of its key's Region, once, with no client logic.
type Raw struct {
	Command txn.Command
	Retry   bool
}

// form returns the step's verb and form. The form has no key if no step can spell the command.
func (a *Raw) form() (rawVerb, rawForm) {
	for _, verb := range rawVerbs {
		if form := verb.form(a); form.key != nil {
			return verb, form
		}
	}
	return rawVerb{}, rawForm{}
}

// primary returns the field of a command that names its transaction's primary beside its own key, or nil.
func (a Raw) primary() *txn.Key {
	if prewrite, ok := a.Command.(*txn.Prewrite); ok {
		return &prewrite.Primary
	}
	if lock, ok := a.Command.(*txn.AcquirePessimisticLock); ok {
		return &lock.Primary
	}
	return nil
}

func parseRaw(l *harness.Line) harness.Action {
	var names []string
	for _, verb := range rawVerbs {
		names = append(names, verb.name)
	}
	name := l.OneOf("raw command", names)
	if l.Err() != nil {
		return nil
	}
	a := Raw{Command: rawVerbs[slices.Index(names, name)].blank()}
	_, form := a.form()
	prewrite, prewrites := a.Command.(*txn.Prewrite)
	if prewrites {
		prewrite.Mutations[0].Op = syntax.Read(&l.Cursor, "the operation", prewriteOp)
	}
	*form.key = readKey(l)
	if primary := a.primary(); primary != nil {
		*primary = *form.key
	}
	if prewrites && hasValue(prewrite.Mutations[0].Op) {
		prewrite.Mutations[0].Value = l.Text("a value")
	}
	given := l.Options(form.options...)
	if prewrites && !given.Given("action") {
		prewrite.Mutations[0].Action = usualAction(prewrite)
	}
	return a
}

func (a Raw) String() string {
	verb, form := a.form()
	if form.key == nil {
		return fmt.Sprintf("raw %T", a.Command)
	}
	subject := quoteKey(*form.key)
	if prewrite, ok := a.Command.(*txn.Prewrite); ok {
		subject = quoteMutation(prewrite.Mutations[0].Op, *form.key, prewrite.Mutations[0].Value)
	}
	return "raw " + verb.name + " " + subject + syntax.Print(form.options...)
}

// Traits implements harness.Action.
func (a Raw) Traits() harness.Traits {
	_, reads := a.Command.(*txn.Read)
	return harness.Traits{HasResult: true, GivesValues: reads}
}

// Gives implements harness.Giver.
func (a Raw) Gives() harness.Success {
	switch command := a.Command.(type) {
	case *txn.Read:
		if command.NeedCommitTS {
			return valueAndCommit()
		}
		return harness.Values(1)
	case *txn.TxnHeartBeat:
		return wholeNumber("the lock's TTL")
	case *txn.CheckTxnStatus:
		return statusAmong(txn.StatusAlive, txn.StatusRolledBack,
			txn.StatusExpired, txn.StatusExpiredPessimistic, txn.StatusMissing, txn.StatusMissingRolledBack)
	case *txn.CheckSecondaryLocks:
		return statusAmong(txn.StatusAlive, txn.StatusRolledBack)
	}
	return harness.OnlyOK()
}

// SpellResult implements harness.ResultSpeller.
func (Raw) SpellResult(want []harness.ResultWord) []harness.ResultWord {
	if len(want) == 2 && want[0].Is(txn.StatusCommitted.String()) {
		if ts, err := txn.ParseTimestamp(want[1].Text); err == nil {
			want[1].Text = ts.String()
		}
	}
	return want
}

// Validate implements harness.Action.
func (a Raw) Validate(s *harness.Scope) {
	_, form := a.form()
	if form.key == nil {
		s.Failf("a raw step cannot send this %T: it takes a command of one key", a.Command)
		return
	}
	validateKeys(s, *form.key)
	if primary := a.primary(); primary != nil {
		validateKeys(s, *primary)
	}
	if prewrite, ok := a.Command.(*txn.Prewrite); ok {
		validatePrewrite(s, prewrite)
	}
}

func validatePrewrite(s *harness.Scope, p *txn.Prewrite) {
	mutation := p.Mutations[0]
	s.Text(mutation.Value)
	if p.ForUpdate == 0 && mutation.Action != txn.SkipPessimisticCheck {
		s.Failf("action=%s is for a pessimistic prewrite, which needs for-update", mutation.Action)
	}
	for _, key := range p.Secondaries {
		validateKeys(s, key)
		if strings.Contains(string(key), ",") {
			s.Failf("a secondary's key cannot have a comma")
		}
	}
}

// Start implements harness.Action. A raw command may break any rule of the protocol on purpose, so it turns the checkers off.
func (a Raw) Start(e *harness.Env, step harness.Step) *harness.Activity {
	e.Result.CheckersOff = true
	cluster := clusterOf(e)
	return e.Go(step, Inspector, func(t *sim.Task) harness.Answer {
		keys, _ := a.Command.Subject()
		leader, found := cluster.Nodes().Leader(keys[0])
		if !found {
			return Outcome(txn.Fail(txn.NotLeader))
		}
		request := &txn.Request{By: RawClient, Region: leader.Region.ID, Version: leader.Region.Epoch.Version, Retry: a.Retry, Command: a.Command}
		request.ReplyAfterApply = true
		reply, err := e.World.Machine(Inspector).Host().Call(t, leader.Store.Addr(), request, cluster.Config().RPCTimeout)
		if err != nil {
			return Outcome(txn.Fail(txn.TiKVServerTimeout))
		}
		return rawAnswer(reply.(*txn.Response))
	})
}

func rawAnswer(response *txn.Response) (answer harness.Answer) {
	if response.Err != nil {
		return Outcome(response.Err)
	}
	switch command := response.Request.Command.(type) {
	case *txn.Read:
		addValue(&answer, txn.Lookup(response.Pairs, command.Keys[0]))
		for _, commit := range response.Commits {
			addValue(&answer, txn.Some(commit.String()))
		}
		return answer
	case *txn.TxnHeartBeat:
		return harness.Keywords(strconv.FormatUint(uint64(response.Locks[0].TTL), 10))
	case *txn.CheckTxnStatus, *txn.CheckSecondaryLocks:
		if response.Status == txn.StatusCommitted {
			return harness.Keywords(response.Status.String(), response.Commit.String())
		}
		return harness.Keywords(response.Status.String())
	}
	return harness.OK()
}

// Rename implements harness.Action. It copies the command through its form, which reaches every field that a step can set.
func (a Raw) Rename(r faults.Renamer) harness.Action {
	verb, form := a.form()
	if form.key == nil {
		return a
	}
	renamed := Raw{Command: verb.blank()}
	_, blank := renamed.form()
	syntax.Copy(blank.options, form.options)
	*blank.key = renameKey(r, *form.key)
	if primary := renamed.primary(); primary != nil {
		*primary = renameKey(r, *primary)
	}
	if prewrite, ok := renamed.Command.(*txn.Prewrite); ok {
		original := a.Command.(*txn.Prewrite).Mutations[0]
		prewrite.Mutations[0].Op = original.Op
		prewrite.Mutations[0].Value = r.Name(faults.RoleValue, original.Value)
		prewrite.Secondaries = renameKeys(r, prewrite.Secondaries)
	}
	return renamed
}
