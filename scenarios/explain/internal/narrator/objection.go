package narrator

import (
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/txn"
)

// remarkOnCommit points out the commit of a key that does not have its transaction's prewritten lock.
func remarkOnCommit(note *transcript.Note, r *replica, f effects) {
	for _, key := range f.keys {
		switch {
		case slices.ContainsFunc(r.recordsSince(key, f.start), func(w txn.Write) bool { return w.RollsBack(f.start) }):
			note.Remark(", although it has been rolled back on %s", word(key))
			return
		case !r.hasPrewrite(key, f.start):
			note.Remark(", although it has no prewritten lock on %s", word(key))
			return
		}
	}
}

// remarkOnPrewrite points out what a prewrite exists to catch: a lock that has gone, and a commit that its transaction has not seen.
func (n *Narrator) remarkOnPrewrite(note *transcript.Note, r *replica, f effects) {
	const mostObjections = 2
	for _, key := range f.keys {
		c := claim{key, f.start}
		objections := n.objectionsTo(c, note, r)
		if n.amended[c] && len(objections) == 1 {
			delete(n.amended, c)
			note.Text += ", although its lock on " + word(key) + " is gone: the store finds that nobody has written there since"
			note.Weight = notable
			return
		}
		if objections != nil {
			note.With(strconv.Itoa(len(objections))).Remark(", although %s", strings.Join(objections[:min(mostObjections, len(objections))], " and "))
			return
		}
	}
}

// objectionsTo returns what speaks against prewriting a key.
func (n *Narrator) objectionsTo(c claim, note *transcript.Note, r *replica) (objections []string) {
	if n.missing[c] {
		objections = append(objections, "its lock on "+word(c.key)+" is gone")
	}
	protected := !n.missing[c] && n.claimed[c.start][c.key]
	for _, w := range r.recordsSince(c.key, c.start) {
		switch {
		case w.RollsBack(c.start):
			objections = append(objections, "it has been rolled back there")
		case w.Start == c.start:
			objections = append(objections, "it has already committed there")
		case w.TS > c.start && w.Type != txn.WriteRollback && !protected && !n.amended[c] && note.Client != rawClient:
			objections = append(objections, n.name(w.Start)+" has committed there since it began")
			note.About(id(w.Start))
		}
	}
	return objections
}
