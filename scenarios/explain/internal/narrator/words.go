package narrator

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// id returns the harness's name for the transaction that started at a timestamp.
func id(start txn.Timestamp) harness.TxnID { return harness.TxnID(start) }

func keyStrings(keys []txn.Key) []string {
	texts := slices.Grow([]string(nil), len(keys))
	for _, key := range keys {
		texts = append(texts, string(key))
	}
	return texts
}

func rangeOf(r txn.Range) *transcript.Range {
	return &transcript.Range{Start: string(r.Start), End: string(r.End)}
}

func word[T ~string](text T) string { return transcript.Word(text) }

func pair(p txn.Pair) string { return word(p.Key) + "=" + word(p.Value) }

func keyList[T ~string](keys []T) string { return transcript.List(keys, word) }

func span(r txn.Range) string {
	switch {
	case r == txn.Range{}:
		return "every key"
	case r.End == "":
		return "keys from " + word(r.Start)
	case r.Start == "":
		return "keys below " + word(r.End)
	}
	return "keys from " + word(r.Start) + " to " + word(r.End)
}

// change words what a write does to a key.
func change(key txn.Key, value string, deletes bool) string {
	if deletes {
		return "a delete of " + word(key)
	}
	return pair(txn.Pair{Key: key, Value: value})
}

func (n *Narrator) lockList(locks []txn.KeyLock) string {
	return transcript.List(locks, func(l txn.KeyLock) string { return n.name(l.Start) + "'s lock on " + word(l.Key) })
}

// checkerName matches how a checker's message names a transaction: by its client and its start timestamp.
var checkerName = regexp.MustCompile(`(?:a transaction|` + script.Inspector + `|[^\s"]+) \(start (\d+(?::\d+)?)\)`)

// withNames puts the story's names in a checker's message. It is only for show: what a violation is about is in its fields.
func (n *Narrator) withNames(message string) string {
	return checkerName.ReplaceAllStringFunc(message, func(text string) string {
		start, err := txn.ParseTimestamp(checkerName.FindStringSubmatch(text)[1])
		if err != nil {
			return text
		}
		return cmp.Or(n.t.TxnName(id(start)), text)
	})
}

// commandNouns are the commands that have a plainer name than TiKV's, each with the word that comes before its keys.
var commandNouns = map[txn.CommandName]struct{ noun, preposition string }{
	txn.CmdGet:                    {"read", "of"},
	txn.CmdBatchGet:               {"read", "of"},
	txn.CmdScan:                   {"scan", "of"},
	txn.CmdPrewrite:               {"prewrite", "of"},
	txn.CmdCommit:                 {"commit", "of"},
	txn.CmdAcquirePessimisticLock: {"lock request", "for"},
	txn.CmdPessimisticRollback:    {"unlock", "for"},
	txn.CmdRollback:               {"rollback", "for"},
	txn.CmdCheckTxnStatus:         {"status check", "for"},
	txn.CmdTxnHeartBeat:           {"heartbeat", "for"},
	txn.CmdScanLock:               {"search for locks", "on"},
}

// command words a request as a noun.
func (n *Narrator) command(r *txn.Request) string {
	keys, start := subject(r)
	words := commandNouns[r.Command.Name()]
	text := n.sender(r.By, start) + "'s " + cmp.Or(words.noun, r.Command.Name().String())
	if len(keys) > 0 {
		text += " " + cmp.Or(words.preposition, "for") + " " + keyList(keys)
	}
	return text
}

// sender names a client that acts on a transaction, which may be an earlier one of its own.
func (n *Narrator) sender(client string, start txn.Timestamp) string {
	if n.owner(start) == client || client == rawClient && start != 0 {
		return n.name(start)
	}
	return n.actor(client)
}

// meanings say what a store has found when it gives an error, and not how that came about.
var meanings = map[txn.Code]string{
	txn.WriteConflict:           "the key has a newer record",
	txn.AlreadyExist:            "the key has a value",
	txn.PessimisticLockNotFound: "its lock is gone",
	txn.TxnLockNotFound:         "its prewritten lock is gone",
	txn.TxnNotFound:             "the primary has no lock and no record",
	txn.CommitTsExpired:         "its timestamp is below the least that the lock allows",
	txn.Deadlock:                "the detector says that its wait would close a cycle",
	txn.GCTooEarly:              "its snapshot is below the safe point",
	txn.StaleCommand:            "the term has changed",
	txn.EpochNotMatch:           "the Region has changed",
	txn.DataIsNotReady:          "its safe timestamp is below the read's",
	txn.FutureTSRead:            "the oracle has not reached that timestamp",
	txn.ReadOnlyTxn:             "a transaction that reads the past cannot lock or write",
	txn.MaxTimestampNotSynced:   "a new leader does not yet know what the old one let clients read",
}

// failure gives TiKV's name for an error, and what it means here.
func (n *Narrator) failure(err error) string {
	e, ok := errors.AsType[*txn.Error](err)
	switch {
	case !ok:
		return err.Error()
	case len(e.Locks) > 0 && e.Code == txn.KeyIsLocked:
		return fmt.Sprintf("%s holds %s (%s)", n.name(e.Locks[0].Start), word(e.Locks[0].Key), e.Code)
	case e.Reason == "SelfRolledBack":
		return fmt.Sprintf("it has been rolled back there (%s)", e.Code)
	case e.Reason == "LockForUpdateTsMismatch":
		return fmt.Sprintf("the lock there is not the one that it took (%s)", e.Code)
	case e.Code == txn.WriteConflict && n.committers[e.TS] != 0:
		return fmt.Sprintf("%s has committed there, at %s (%s)", n.name(n.committers[e.TS]), e.TS, e.Code)
	case e.Code == txn.WriteConflict && e.Reason != "":
		return fmt.Sprintf("%s (%s)", e.Code, e.Reason)
	case meanings[e.Code] != "":
		return fmt.Sprintf("%s (%s)", meanings[e.Code], e.Code)
	case e.Reason != "":
		return fmt.Sprintf("%s (%s)", e.Reason, e.Code)
	}
	return string(e.Code)
}
