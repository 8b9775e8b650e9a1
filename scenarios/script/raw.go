package script

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/txn"
)

// blankCommands returns one command for each raw verb, with room for its one key.
func blankCommands() []txn.Command {
	one := func() []txn.Key { return make([]txn.Key, 1) }
	return []txn.Command{
		&txn.Read{Keys: one()},
		&txn.AcquirePessimisticLock{Keys: one()},
		&txn.PessimisticRollback{Keys: one()},
		&txn.Prewrite{Keys: one(), Mutations: make([]txn.Mutation, 1)},
		&txn.Commit{Keys: one()},
		&txn.Rollback{Keys: one()},
		&txn.Cleanup{},
		&txn.CheckTxnStatus{},
		&txn.TxnHeartBeat{},
		&txn.CheckSecondaryLocks{Keys: one()},
		&txn.ResolveLock{Keys: one(), Txns: make([]txn.Resolution, 1)},
		&txn.GC{},
	}
}

var rawVerbs = each(blankCommands(), func(c txn.Command) string { return (&Raw{Command: c}).form().verb })

// A rawForm is the text of a raw step, bound to the fields of its command.
type rawForm struct {
	verb    string
	key     *txn.Key // nil if no step can spell the command
	options []option
}

func (r *Raw) form() rawForm {
	ts := func(name string, to *txn.Timestamp) option { return value(name, to, timestamp) }
	start := func(to *txn.Timestamp) option { return ts("start", to).must() }
	switch c := r.Command.(type) {
	case *txn.Read:
		return rawForm{"get", only(c.Keys), []option{
			ts("ts", &c.TS).must(), list("bypass", &c.Bypass, timestamp), list("committed", &c.Committed, timestamp),
			flag("read-committed", &c.ReadCommitted),
		}}
	case *txn.AcquirePessimisticLock:
		return rawForm{"lock", only(c.Keys), []option{
			start(&c.Start), ts("for-update", &c.ForUpdate).must(), primary(&c.Primary, c.Keys),
			value("ttl", &c.TTL, millis), ts("min-commit", &c.MinCommit),
			flag("must-not-exist", &c.MustNotExist), flag("only-if-exists", &c.OnlyIfExists), flag("force", &c.Force),
		}}
	case *txn.PessimisticRollback:
		return rawForm{"unlock", only(c.Keys), []option{start(&c.Start), ts("for-update", &c.ForUpdate).must()}}
	case *txn.Prewrite:
		if m := only(c.Mutations); m != nil {
			return rawForm{"prewrite", only(c.Keys), []option{
				start(&c.Start), primary(&c.Primary, c.Keys), value("ttl", &c.TTL, millis), ts("min-commit", &c.MinCommit),
				ts("for-update", &c.ForUpdate), valueOr("action", &m.Action, prewriteAction, func() txn.Action { return usualAction(c) }),
				ts("expect-for-update", &m.ExpectForUpdate), flag("async", &c.Async), flag("1pc", &c.OnePC),
				list("secondaries", &c.Secondaries, keyText), ts("max-commit", &c.MaxCommit), flag("retry", &r.Retry),
			}}
		}
	case *txn.Commit:
		return rawForm{"commit", only(c.Keys), []option{start(&c.Start), ts("commit", &c.Commit).must()}}
	case *txn.Rollback:
		return rawForm{"rollback", only(c.Keys), []option{start(&c.Start)}}
	case *txn.Cleanup:
		return rawForm{"cleanup", &c.Key, []option{start(&c.Start), ts("now", &c.Now)}}
	case *txn.CheckTxnStatus:
		return rawForm{"status", &c.Primary, []option{
			start(&c.Start), ts("caller", &c.Caller), ts("now", &c.Now),
			flag("rollback-if-missing", &c.RollbackIfMissing), flag("resolving-pessimistic", &c.ResolvingPessimistic),
			flag("verify-primary", &c.VerifyPrimary), flag("force-sync", &c.ForceSyncCommit),
		}}
	case *txn.TxnHeartBeat:
		return rawForm{"heartbeat", &c.Primary, []option{start(&c.Start), value("ttl", &c.TTL, millis).must()}}
	case *txn.CheckSecondaryLocks:
		return rawForm{"check-secondary", only(c.Keys), []option{start(&c.Start)}}
	case *txn.ResolveLock:
		if fate := only(c.Txns); fate != nil {
			return rawForm{"resolve", only(c.Keys), []option{start(&fate.Start), ts("commit", &fate.Commit).must()}}
		}
	case *txn.GC:
		return rawForm{"gc", &c.Key, []option{ts("safe-point", &c.SafePoint).must()}}
	}
	return rawForm{}
}

// only returns the one item of a slice, or nil if it has more or none.
func only[T any](items []T) *T {
	if len(items) != 1 {
		return nil
	}
	return &items[0]
}

func primary(to *txn.Key, keys []txn.Key) option {
	return valueOr("primary", to, keyText, func() txn.Key { return keys[0] })
}

var (
	prewriteOp     = enum("operation", txn.OpPut, txn.OpInsert, txn.OpDelete, txn.OpLock, txn.OpCheckNotExists)
	prewriteAction = enum("action", txn.DoPessimisticCheck, txn.DoConstraintCheck, txn.SkipPessimisticCheck)
)

func usualAction(p *txn.Prewrite) txn.Action {
	if p.ForUpdate == 0 {
		return txn.SkipPessimisticCheck
	}
	return txn.DoPessimisticCheck
}

func (c *cursor) raw() Action {
	verb := c.oneOf("raw command", rawVerbs)
	if c.err != nil {
		return nil
	}
	r := Raw{Command: blankCommands()[slices.Index(rawVerbs, verb)]}
	form := r.form()
	switch command := r.Command.(type) {
	case *txn.Prewrite:
		c.rawPrewrite(command, form.options)
	case *txn.AcquirePessimisticLock:
		*form.key = c.key()
		command.Primary = *form.key
		c.options(form.options...)
	default:
		*form.key = c.key()
		c.options(form.options...)
	}
	return r
}

func (c *cursor) rawPrewrite(p *txn.Prewrite, options []option) {
	m := &p.Mutations[0]
	m.Op = read(c, "the operation", prewriteOp.parse)
	p.Keys[0] = c.key()
	p.Primary = p.Keys[0]
	if hasValue(m.Op) {
		m.Value = c.next("a value").text
	}
	if set := c.options(options...); set.given["action"] == "" {
		m.Action = usualAction(p)
	}
}

func (r Raw) String() string {
	form := r.form()
	if form.key == nil {
		return fmt.Sprintf("raw %T", r.Command)
	}
	subject := quote(*form.key)
	if p, ok := r.Command.(*txn.Prewrite); ok {
		subject = printMutation(p.Mutations[0].Op, *form.key, p.Mutations[0].Value)
	}
	return "raw " + form.verb + " " + subject + printOptions(form.options...)
}
