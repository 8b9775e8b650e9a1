package script

import (
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/txn"
)

// A rawForm is the text of a raw step, bound to the fields of its command.
type rawForm struct {
	key     *txn.Key
	options []syntax.Option
}

// A rawVerb is one command that a raw step can send.
type rawVerb struct {
	name string
	// blank returns the command with room for its one key.
	blank func() txn.Command
	// form returns a form with no key if the step's command is another, or no step can spell it.
	form func(*Raw) rawForm
}

func newRawVerb[C txn.Command](name string, blank func() C, form func(C, *Raw) rawForm) rawVerb {
	formOf := func(r *Raw) rawForm {
		if command, ok := r.Command.(C); ok {
			return form(command, r)
		}
		return rawForm{}
	}
	return rawVerb{name, func() txn.Command { return blank() }, formOf}
}

var rawVerbs = []rawVerb{
	newRawVerb("get", func() *txn.Read { return &txn.Read{Keys: oneKey()} }, getForm),
	newRawVerb("lock", func() *txn.AcquirePessimisticLock { return &txn.AcquirePessimisticLock{Keys: oneKey()} }, lockForm),
	newRawVerb("unlock", func() *txn.PessimisticRollback { return &txn.PessimisticRollback{Keys: oneKey()} }, unlockForm),
	newRawVerb("prewrite", func() *txn.Prewrite { return &txn.Prewrite{Keys: oneKey(), Mutations: make([]txn.Mutation, 1)} }, prewriteForm),
	newRawVerb("commit", func() *txn.Commit { return &txn.Commit{Keys: oneKey()} }, commitForm),
	newRawVerb("rollback", func() *txn.Rollback { return &txn.Rollback{Keys: oneKey()} }, rollbackForm),
	newRawVerb("cleanup", func() *txn.Cleanup { return new(txn.Cleanup) }, cleanupForm),
	newRawVerb("status", func() *txn.CheckTxnStatus { return new(txn.CheckTxnStatus) }, statusForm),
	newRawVerb("heartbeat", func() *txn.TxnHeartBeat { return new(txn.TxnHeartBeat) }, heartbeatForm),
	newRawVerb("check-secondary", func() *txn.CheckSecondaryLocks { return &txn.CheckSecondaryLocks{Keys: oneKey()} }, checkSecondaryForm),
	newRawVerb("resolve", func() *txn.ResolveLock { return &txn.ResolveLock{Keys: oneKey(), Txns: make([]txn.Resolution, 1)} }, resolveForm),
	newRawVerb("gc", func() *txn.GC { return new(txn.GC) }, gcForm),
}

func oneKey() []txn.Key { return make([]txn.Key, 1) }

// only returns the one item of a slice, or nil if it has more or none.
func only[T any](items []T) *T {
	if len(items) != 1 {
		return nil
	}
	return &items[0]
}

func formOf(key *txn.Key, options ...syntax.Option) rawForm { return rawForm{key, options} }

func optionalTS(name string, to *txn.Timestamp) syntax.Option {
	return syntax.Value(name, to, timestamp)
}

func requiredTS(name string, to *txn.Timestamp) syntax.Option { return optionalTS(name, to).Required() }

func primaryOption(to *txn.Key, keys []txn.Key) syntax.Option {
	return syntax.ValueOr("primary", to, keyText, func() txn.Key { return keys[0] })
}

func getForm(c *txn.Read, _ *Raw) rawForm {
	return formOf(only(c.Keys),
		requiredTS("ts", &c.TS),
		syntax.List("bypass", &c.Bypass, timestamp),
		syntax.List("committed", &c.Committed, timestamp),
		syntax.Flag("read-committed", &c.ReadCommitted),
		syntax.Flag("need-commit-ts", &c.NeedCommitTS),
	)
}

func lockForm(c *txn.AcquirePessimisticLock, _ *Raw) rawForm {
	return formOf(only(c.Keys),
		requiredTS("start", &c.Start),
		requiredTS("for-update", &c.ForUpdate),
		primaryOption(&c.Primary, c.Keys),
		syntax.Value("ttl", &c.TTL, millis),
		optionalTS("min-commit", &c.MinCommit),
		syntax.Flag("must-not-exist", &c.MustNotExist),
		syntax.Flag("only-if-exists", &c.OnlyIfExists),
		syntax.Flag("force", &c.Force),
	)
}

func unlockForm(c *txn.PessimisticRollback, _ *Raw) rawForm {
	return formOf(only(c.Keys), requiredTS("start", &c.Start), requiredTS("for-update", &c.ForUpdate))
}

var (
	prewriteOp     = syntax.Enum("operation", txn.OpPut, txn.OpInsert, txn.OpDelete, txn.OpLock, txn.OpCheckNotExists)
	prewriteAction = syntax.Enum("action", txn.DoPessimisticCheck, txn.DoConstraintCheck, txn.SkipPessimisticCheck)
	assertion      = syntax.Enum("assertion", txn.AssertNothing, txn.AssertExist, txn.AssertNotExist)
)

func usualAction(p *txn.Prewrite) txn.Action {
	if p.ForUpdate == 0 {
		return txn.SkipPessimisticCheck
	}
	return txn.DoPessimisticCheck
}

func prewriteForm(c *txn.Prewrite, r *Raw) rawForm {
	mutation := only(c.Mutations)
	if mutation == nil {
		return rawForm{}
	}
	return formOf(only(c.Keys),
		requiredTS("start", &c.Start),
		primaryOption(&c.Primary, c.Keys),
		syntax.Value("ttl", &c.TTL, millis),
		optionalTS("min-commit", &c.MinCommit),
		optionalTS("for-update", &c.ForUpdate),
		syntax.ValueOr("action", &mutation.Action, prewriteAction, func() txn.Action { return usualAction(c) }),
		optionalTS("expect-for-update", &mutation.ExpectForUpdate),
		syntax.Value("assert", &mutation.Assertion, assertion),
		syntax.Flag("strict", &c.StrictAssertions),
		syntax.Flag("async", &c.Async),
		syntax.Flag("1pc", &c.OnePC),
		syntax.List("secondaries", &c.Secondaries, keyText),
		optionalTS("max-commit", &c.MaxCommit),
		syntax.Flag("retry", &r.Retry),
	)
}

func commitForm(c *txn.Commit, _ *Raw) rawForm {
	return formOf(only(c.Keys), requiredTS("start", &c.Start), requiredTS("commit", &c.Commit))
}

func rollbackForm(c *txn.Rollback, _ *Raw) rawForm {
	return formOf(only(c.Keys), requiredTS("start", &c.Start))
}

func cleanupForm(c *txn.Cleanup, _ *Raw) rawForm {
	return formOf(&c.Key, requiredTS("start", &c.Start), optionalTS("now", &c.Now))
}

func statusForm(c *txn.CheckTxnStatus, _ *Raw) rawForm {
	return formOf(&c.Primary,
		requiredTS("start", &c.Start),
		optionalTS("caller", &c.Caller),
		optionalTS("now", &c.Now),
		syntax.Flag("rollback-if-missing", &c.RollbackIfMissing),
		syntax.Flag("resolving-pessimistic", &c.ResolvingPessimistic),
		syntax.Flag("verify-primary", &c.VerifyPrimary),
		syntax.Flag("force-sync", &c.ForceSyncCommit),
	)
}

func heartbeatForm(c *txn.TxnHeartBeat, _ *Raw) rawForm {
	return formOf(&c.Primary, requiredTS("start", &c.Start), syntax.Value("ttl", &c.TTL, millis).Required())
}

func checkSecondaryForm(c *txn.CheckSecondaryLocks, _ *Raw) rawForm {
	return formOf(only(c.Keys), requiredTS("start", &c.Start))
}

func resolveForm(c *txn.ResolveLock, _ *Raw) rawForm {
	status := only(c.Txns)
	if status == nil {
		return rawForm{}
	}
	return formOf(only(c.Keys), requiredTS("start", &status.Start), requiredTS("commit", &status.Commit))
}

func gcForm(c *txn.GC, _ *Raw) rawForm { return formOf(&c.Key, requiredTS("safe-point", &c.SafePoint)) }
