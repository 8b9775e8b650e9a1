package narrator

import (
	"errors"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// aimOf words what a statement is for. It returns "" for one that it does not know, whose notes then stay unworded.
func aimOf(statement script.Statement) string {
	switch s := statement.(type) {
	case script.Begin:
		return "begin"
	case script.Get:
		return "read " + keyList(s.Keys) + onReplica(s.Replica)
	case script.Scan:
		return "scan " + span(s.Range) + scanManner(s) + onReplica(s.Replica)
	case script.Lock:
		return "lock " + keyList(s.Keys)
	case script.Write:
		return s.Op.String() + " " + word(s.Key)
	case script.Add:
		return "add to " + word(s.Key)
	case script.Commit:
		return "commit"
	case script.Rollback:
		return "roll back"
	case transcript.Phrased:
		return s.Phrase()
	}
	return ""
}

func setOperands(note *transcript.Note, statement script.Statement) {
	keys, keyRange := statement.Operands()
	note.Keys = keyStrings(keys)
	if keyRange != nil {
		note.Range = rangeOf(*keyRange)
	}
}

func (n *Narrator) statementBegan(c script.Client, ask *transcript.Note) {
	n.takesStatements[c.Name] = true
	setOperands(ask, c.Statement)
	aim := aimOf(c.Statement)
	if aim == "" {
		return
	}
	buffered := n.transactionOf(c.Name).buffered
	if _, commits := c.Statement.(script.Commit); commits && buffered != nil {
		aim += " " + transcript.Join(buffered)
	}
	ask.Word("%s asks to %s", n.actor(c.Name), aim)
	if c.Timeout > 0 {
		ask.Text += ", within " + c.Timeout.String()
	}
	if _, begins := c.Statement.(script.Begin); begins {
		ask.Drop()
	}
	if _, rollsBack := c.Statement.(script.Rollback); rollsBack && ask.Late {
		ask.Weight = minor
	}
}

func (n *Narrator) statementEnded(c script.Client, e harness.StepEnded, answer *transcript.Note) {
	setOperands(answer, c.Statement)
	aim := aimOf(c.Statement)
	if aim == "" {
		return
	}
	if c.Timeout > 0 {
		aim += " within " + c.Timeout.String()
	}
	answer.Short = ""
	who := n.actor(c.Name)
	switch code := txn.CodeOf(e.Err); {
	case e.Err == nil:
		n.statementSucceeded(c, transcript.Clip(e.Result), answer)
	case code == txn.ResultUndetermined:
		answer.Word("%s never learns whether it has committed", who)
		if cause, ok := errors.AsType[*txn.Error](e.Err); ok && cause.Reason != "" {
			answer.Text += ": " + cause.Reason
		}
	case code == txn.InvalidTxn:
		n.resumeTransaction(c, answer)
		answer.Word("%s cannot %s: %s", n.actor(c.Name), aim, n.failure(e.Err)).Weight = routine
	default:
		answer.Word("%s fails to %s: %s", who, aim, n.failure(e.Err))
		if last := n.lastRefusal; last != nil && last.Step == answer.Step && last.Weight == notable && n.lastRefusalCode == code {
			last.Weight = routine // The answer says as much.
		}
	}
	if answer.Short == "" {
		answer.Short = answer.Text
	}
	switch c.Statement.(type) {
	case script.Commit, script.Rollback:
		n.forgetClaims(n.current(c.Name))
	}
}

// resumeTransaction gives a client back the transaction that a refused begin has left open.
func (n *Narrator) resumeTransaction(c script.Client, answer *transcript.Note) {
	if _, begins := c.Statement.(script.Begin); begins {
		n.t.Client(c.Name).Txn = id(n.transactionOf(c.Name).start)
		answer.About(n.t.Client(c.Name).Txn)
	}
}

func (n *Narrator) statementSucceeded(c script.Client, result string, answer *transcript.Note) {
	who := n.actor(c.Name)
	open := n.transactionOf(c.Name)
	switch s := c.Statement.(type) {
	case script.Begin:
		n.began(c.Name, s, answer)
	case script.Get:
		if s.Latest {
			answer.Word("%s reads the latest %s", c.Name, valuesOf(s.Keys, result))
		} else {
			answer.Word("%s reads %s", who, valuesOf(s.Keys, result))
		}
	case script.Scan:
		answer.Word("%s scans %s and sees %s", who, span(s.Range)+scanManner(s), result)
	case script.Lock:
		switch {
		case open.optimistic:
			answer.Word("%s reads %s (being optimistic, it locks only at commit)", who, valuesOf(s.Keys, result))
		case allAbsent(result):
			answer.Word("%s locks %s and finds no value", who, keyList(s.Keys))
		default:
			answer.Word("%s locks %s and reads %s", who, keyList(s.Keys), result)
		}
	case script.Add:
		open.buffered = append(open.buffered, change(s.Key, result, false))
		answer.Word("%s adds %d to %s, which makes %s", who, s.N, word(s.Key), result)
	case script.Write:
		wordWrite(who, s, open, answer)
	case script.Commit:
		answer.Word("%s is told that it has committed", who)
		answer.Short = who + " commits no changes"
		if open.buffered != nil {
			answer.Short = who + " commits " + transcript.Join(open.buffered)
		}
	case script.Rollback:
		answer.Word("%s rolls back", who)
		if answer.Late {
			answer.Weight = minor // The winding down does this, perhaps to nothing.
		}
	case transcript.Phrased:
		answer.Word("%s manages to %s => %s", who, s.Phrase(), result)
	}
}

// began words a begin. A client that gives no account of itself began at the last timestamp that it was given.
func (n *Narrator) began(client string, s script.Begin, answer *transcript.Note) {
	if n.current(client) == 0 {
		n.begin(client, n.lastTimestamp[client])
	}
	n.transactionOf(client).optimistic = s.Optimistic
	kind := "a pessimistic transaction"
	if s.Optimistic {
		kind = "an optimistic transaction"
	}
	if s.ReadOnly() {
		kind = "a read-only transaction"
	}
	isMode := func(word string) bool { return word == string(script.Pessimistic) || word == string(script.Optimistic) }
	options := slices.DeleteFunc(strings.Fields(s.String())[1:], isMode)
	if len(options) > 0 {
		kind += " (" + strings.Join(options, ", ") + ")"
	}
	start := n.current(client)
	answer.Timestamp = uint64(start)
	answer.About(id(start)).Word("%s begins %s, with its snapshot at %s", n.actor(client), kind, s.ReadTS(start))
}

func wordWrite(who string, s script.Write, open *transaction, answer *transcript.Note) {
	what := change(s.Key, s.Value, s.Op == txn.OpDelete)
	open.buffered = append(open.buffered, what)
	switch {
	case s.Unlocked:
		answer.Word("%s buffers %s for its commit, with no lock", who, what)
	case answer.Step != nil && open.lockingStep == answer.Step:
		answer.Word("%s locks %s, to write %s", who, word(s.Key), what)
	default:
		answer.Word("%s buffers %s for its commit", who, what).Spare = true
	}
}

// absent is a result's word for a key with no value.
const absent = "none"

func allAbsent(result string) bool {
	return !slices.ContainsFunc(strings.Fields(result), func(word string) bool { return word != absent })
}

func valuesOf(keys []txn.Key, result string) string {
	switch {
	case len(keys) > 1:
		return keyList(keys) + ": " + result
	case result == absent:
		return word(keys[0]) + " and finds nothing"
	}
	return word(keys[0]) + "=" + result
}
