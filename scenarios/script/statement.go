package script

import (
	"maps"
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/txn"
)

// statements reads what follows each of a client's verbs.
var statements = map[string]func(*cursor) Statement{
	"begin": func(c *cursor) Statement {
		var b Begin
		c.options(b.options()...)
		return b
	},
	"get": func(c *cursor) Statement {
		var g Get
		g.Keys = c.keys(flag(latest, &g.Latest))
		return g
	},
	"scan": func(c *cursor) Statement { return Scan{c.keyRange()} },
	"lock": func(c *cursor) Statement {
		var l Lock
		l.Keys = c.keys(l.options()...)
		return l
	},
	"put":      func(c *cursor) Statement { return c.write(txn.OpPut) },
	"insert":   func(c *cursor) Statement { return c.write(txn.OpInsert) },
	"delete":   func(c *cursor) Statement { return c.write(txn.OpDelete) },
	"commit":   func(*cursor) Statement { return Commit{} },
	"rollback": func(*cursor) Statement { return Rollback{} },
	"wait":     func(*cursor) Statement { return Wait{} },
}

// The flags that stand among keys.
const (
	latest    = "latest"
	noWait    = "nowait"
	readFirst = "read-first"
)

func (c *cursor) client(name word) Action {
	var verb word
	if c.moreArguments() {
		verb = c.next("a verb")
	}
	if parse := statements[verb.keyword()]; parse != nil {
		return Client{name.text, parse(c)}
	}
	c.fail(misspeltVerb(name.text, verb.text))
	return nil
}

// misspeltVerb blames the word of a line that is closer to a verb. Any first word could be a client's name.
func misspeltVerb(first, second string) error {
	verbs := slices.Sorted(maps.Keys(statements))
	asKeyword, asVerb := distance(first, Nearest(first, keywords)), distance(second, Nearest(second, verbs))
	// A name as short as T1 is a few edits from any short keyword.
	if second == "" || asKeyword <= asVerb && 2*asKeyword <= len(first) && len(first) > 2 {
		return Unknown("step", first, keywords)
	}
	return Unknown("verb", second, verbs)
}

func hasValue(op txn.Op) bool { return op == txn.OpPut || op == txn.OpInsert }

func (c *cursor) write(op txn.Op) Statement {
	w := Write{Op: op, Key: c.key()}
	if hasValue(op) {
		w.Value = c.next("a value").text
	}
	c.options(w.options()...)
	return w
}

func (b *Begin) options() []option {
	return []option{
		choice("mode", string(Pessimistic), &b.Optimistic, false),
		choice("mode", string(Optimistic), &b.Optimistic, true),
		value("commit", &b.Commit, commitMode),
		flag("fair", &b.Fair),
	}
}

func (l *Lock) options() []option {
	return []option{flag(noWait, &l.NoWait), flag(readFirst, &l.ReadFirst)}
}

func (w *Write) options() []option { return []option{flag("unlocked", &w.Unlocked)} }

func (c Client) String() string { return quote(c.Name) + " " + c.Statement.String() }

func (b Begin) String() string { return "begin" + printOptions(b.options()...) }
func (g Get) String() string {
	return "get" + printKeys(g.Keys) + printOptions(flag(latest, &g.Latest))
}
func (s Scan) String() string   { return "scan " + printRange(s.Range) }
func (l Lock) String() string   { return "lock" + printKeys(l.Keys) + printOptions(l.options()...) }
func (Commit) String() string   { return "commit" }
func (Rollback) String() string { return "rollback" }
func (Wait) String() string     { return "wait" }

func (w Write) String() string {
	return printMutation(w.Op, w.Key, w.Value) + printOptions(w.options()...)
}

func printMutation(op txn.Op, key txn.Key, value string) string {
	text := op.String() + " " + quote(key)
	if hasValue(op) {
		text += " " + faults.Word(value)
	}
	return text
}
