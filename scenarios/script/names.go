package script

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/txn"
)

// The machines that are neither stores nor clients of the script.
const (
	PD       = node.PDName
	GCWorker = "gc"
	// Inspector sends the raw commands and makes the final reads.
	Inspector = "the checker"
	// Gateway stands for every client outside the simulation, where a layout has one.
	Gateway = "app"
)

const leaderPrefix = "leader("

// LeaderOf returns the alias that stands, in a fault, for the store that leads key's Region.
func LeaderOf(key txn.Key) string { return leaderPrefix + string(key) + ")" }

// LeaderKey is the inverse of LeaderOf. It reports whether who has that form.
func LeaderKey(who string) (txn.Key, bool) {
	if !startsLeader(who) || !strings.HasSuffix(who, ")") {
		return "", false
	}
	return txn.Key(who[len(leaderPrefix) : len(who)-1]), true
}

func startsLeader(who string) bool {
	return len(who) >= len(leaderPrefix) && strings.EqualFold(who[:len(leaderPrefix)], leaderPrefix)
}

// StoreID returns the store that a name such as s2 or S2 stands for.
func StoreID(name string) (txn.StoreID, bool) {
	if !namedLikeStore(name) {
		return 0, false
	}
	id, err := strconv.ParseUint(name[1:], 10, 32)
	return txn.StoreID(id), err == nil
}

func namedLikeStore(name string) bool {
	return len(name) > 1 && (name[0] == 's' || name[0] == 'S') && strings.Trim(name[1:], "0123456789") == ""
}

// reserved reports whether who, in any letter case, has a form that no client of a script may take.
func reserved(who string) bool {
	return strings.EqualFold(who, PD) || strings.EqualFold(who, GCWorker) || strings.EqualFold(who, Inspector) ||
		startsLeader(who) || namedLikeStore(who) || harness.IsWorkloadClient(who)
}

// aliases implements harness.Aliases.
type aliases struct{}

// Spell puts a reserved name in lower case, apart from the key of a leader.
func (aliases) Spell(who string) string {
	_, isDriver := pdNumber(who)
	switch {
	case startsLeader(who):
		return leaderPrefix + who[len(leaderPrefix):]
	case isDriver, reserved(who):
		return strings.ToLower(who)
	}
	return who
}

// Split cuts a list at its commas, apart from those in the key of a leader.
func (aliases) Split(list syntax.Word, isClient func(string) bool) (names []string) {
	for start := 0; start <= len(list.Text); {
		name, _, _ := strings.Cut(list.Text[start:], ",")
		if startsLeader(name) {
			name = leaderAt(list, start, isClient)
		}
		names = append(names, name)
		start += len(name) + len(",")
	}
	return names
}

// leaderAt returns the alias that starts at that index of a list. A key in quotes of its own ends where they do.
func leaderAt(list syntax.Word, start int, isClient func(string) bool) string {
	end, quoted := list.QuoteAt(start + len(leaderPrefix))
	if quoted && closesAlias(list.Text[end:]) {
		return list.Text[start : end+1]
	}
	return leadingLeader(list.Text[start:], isClient)
}

// leadingLeader returns the alias that a list starts with: up to the parenthesis that matches its own.
// A key need not have its parentheses in pairs. So the first that can end the alias does, if none matches before the next alias,
// or if the one that matches ends a client's name.
func leadingLeader(list string, isClient func(string) bool) string {
	shortest := ""
	depth := 0
	for i := range len(list) {
		switch list[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if closesAlias(list[i:]) {
			alias := list[:i+1]
			if depth <= 0 && shortest != "" && isClient(alias[strings.LastIndexByte(alias, ',')+1:]) {
				return shortest
			}
			if depth <= 0 {
				return alias
			}
			shortest = cmp.Or(shortest, alias)
		}
		if shortest != "" && list[i] == ',' && startsLeader(list[i+1:]) {
			break
		}
	}
	return cmp.Or(shortest, list)
}

func closesAlias(rest string) bool { return rest == ")" || strings.HasPrefix(rest, "),") }

func (aliases) Rename(who string, r faults.Renamer) string {
	if key, ok := LeaderKey(who); ok {
		return LeaderOf(renameKey(r, key))
	}
	return r(faults.RoleMachine, who)
}

func (aliases) IsAlias(who string) bool { return startsLeader(who) }
