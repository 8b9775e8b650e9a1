package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
)

// A Line is the words of one step that have not been read yet.
type Line struct {
	syntax.Cursor
	Catalog *Catalog
	Number  int

	clients map[string]bool // that have begun so far in the file
	depth   int             // of armed steps
	// isClient reports whether any line of the file begins a client of that name.
	isClient func(name string) bool
}

// sharedVerbs read the steps that every system has.
var sharedVerbs map[string]func(*Line) Action

// An armed step holds a step, so the table refers to itself and cannot be its own initialiser.
func init() {
	sharedVerbs = map[string]func(*Line) Action{
		"sleep":  func(l *Line) Action { return Sleep{l.Duration()} },
		"at":     func(l *Line) Action { return At{l.Duration(), l.armedStep()} },
		"on":     func(l *Line) Action { return On{l.moment(), l.armedStep()} },
		"every":  func(l *Line) Action { return Every{l.Duration(), l.armedStep()} },
		"faults": parseRandomFaults,
		"expect": parseExpectation,
	}
	for verb, parse := range faultVerbs { //simvet:ignore it only fills another map
		sharedVerbs[verb] = func(l *Line) Action { return Fault{parse(l)} }
	}
}

// Keywords returns the words that start a line of no client, in order.
func (g *Grammar) Keywords() []string {
	words := slices.Concat(sortedKeys(sharedVerbs), sortedKeys(g.Verbs), sharedSetUpVerbs, g.LayoutVerbs)
	slices.Sort(words)
	return words
}

// isKeyword reports whether a word, in any letter case, starts a line of no client.
func (g *Grammar) isKeyword(word string) bool {
	word = strings.ToLower(word)
	return sharedVerbs[word] != nil || g.Verbs[word] != nil || g.isSetUp(word)
}

// step reads an action, and its & and => in either order.
func (l *Line) step() Step {
	step := Step{Line: l.Number, Action: l.action()}
	step.Background = l.Take(syntax.Background)
	if l.Take(syntax.Arrow) {
		step.Want = l.result(step.Action)
		step.Background = step.Background || l.Take(syntax.Background)
	}
	l.End()
	return step
}

func (l *Line) action() Action {
	first := l.Next("a step")
	verb := first.Keyword()
	switch {
	case sharedVerbs[verb] != nil:
		return sharedVerbs[verb](l)
	case l.Catalog.Verbs[verb] != nil:
		return l.Catalog.Verbs[verb](l)
	case stepwiseVerbs[verb] != nil && !l.isClientStep(first.Text):
		return stepwiseVerbs[verb](l)
	case l.Catalog.isSetUp(verb):
		l.Failf("%s is set-up, so it cannot be armed", verb)
		return nil
	}
	return l.clientAction(first.Text)
}

// isClientStep reports whether the rest of the line makes its first word a client's name.
func (l *Line) isClientStep(first string) bool {
	word, _ := l.Peek()
	verb := word.Keyword()
	isVerb := l.Catalog.ClientVerbs[verb] != nil || verb == waitVerb
	return isVerb && (l.clients[first] || l.depth > 0 || l.Catalog.FirstVerb == "" || verb == l.Catalog.FirstVerb)
}

func (l *Line) armedStep() Step {
	l.depth++
	if l.depth > MaxNesting {
		l.Fail(errTooDeep)
		return Step{}
	}
	return l.step()
}

// clientAction reads the step of a line whose first word is no keyword. That word may also be a misspelt one.
func (l *Line) clientAction(client string) Action {
	var word syntax.Word
	if l.More() {
		word = l.Next("a verb")
	}
	verb := word.Keyword()
	parse := l.Catalog.ClientVerbs[verb]
	if verb == waitVerb {
		parse = func(*Line, string) Action { return Wait{client} }
	}
	switch {
	case l.Err() != nil:
	case parse == nil:
		l.Fail(l.misspeltVerb(client, word.Text))
	case l.clients[client] || l.Catalog.FirstVerb == "" || verb == l.Catalog.FirstVerb:
		l.clients[client] = true
		return parse(l, client)
	case l.depth > 0: // a later line may begin it
		return parse(l, client)
	default:
		// Some keywords come before words that are also a client's verbs.
		l.Fail(NotBegun(client, append(sortedKeys(l.clients), l.Catalog.Keywords()...)))
	}
	return nil
}

// misspeltVerb blames whichever of a line's first two words is closer to a verb.
func (l *Line) misspeltVerb(first, second string) error {
	verbs := append(sortedKeys(l.Catalog.ClientVerbs), waitVerb)
	keywords := l.Catalog.Keywords()
	switch {
	case l.clients[first] && second == "":
		return fmt.Errorf("a verb is missing after %.64q", first)
	case l.clients[first]:
	case second == "" || spelling.Distance(first, keywords) < min(spelling.Distance(second, verbs), len(first)):
		return spelling.Unknown("step", first, keywords)
	}
	return spelling.Unknown("verb", second, verbs)
}

// NotBegun returns the error for a step of a client that has begun nothing. It suggests one of the others if that is close.
func NotBegun(client string, others []string) error {
	const shortName = 2 // Names as short as T1 are all close to each other.
	meant, found := spelling.Suggest(client, others)
	if found && len(client) > shortName {
		return fmt.Errorf("client %.64q has not begun a transaction; did you mean %.64q?", client, meant)
	}
	return fmt.Errorf("client %.64q has not begun a transaction", client)
}

// result reads the words after =>, and spells them as a run does. Where a word could be a value, it keeps its case.
func (l *Line) result(action Action) []ResultWord {
	givesValues := action.Traits().GivesValues
	want := mapSlice(l.Rest("the result after =>"), func(w syntax.Word) ResultWord {
		if w.Quoted && givesValues {
			return ValueWord(w.Text)
		}
		return ResultWord{Text: w.Text}
	})
	if len(want) == 2 && want[0].Is(wordError) {
		if name, err := spelling.Spell("error", want[1].Text, l.Catalog.Errors); err == nil {
			return []ResultWord{{Text: wordError}, {Text: name}}
		}
	} else if !givesValues {
		want[0].Text = strings.ToLower(want[0].Text)
	}
	if speller, ok := action.(ResultSpeller); ok {
		return speller.SpellResult(want)
	}
	return want
}

func (l *Line) percentIn(what string, low, high int) int {
	percent := l.Percent()
	l.Fail(syntax.InRange(what, percent, low, high))
	return percent
}

func (l *Line) durationFrom(what string, least time.Duration) time.Duration {
	d := l.Duration()
	l.Fail(checkDuration(what, d, least))
	return d
}

// Machine takes the name of a machine, or an alias.
func (l *Line) Machine() string { return l.spellMachine(l.Text("a store or a client")) }

func (l *Line) spellMachine(who string) string {
	switch {
	case strings.EqualFold(who, faults.Here):
		return faults.Here
	case l.Catalog.Aliases != nil:
		return l.Catalog.Aliases.Spell(who)
	}
	return who
}

// Machines takes a list of machines, which has commas and no spaces.
func (l *Line) Machines() []string {
	list := l.Next("a list such as s1,s2")
	if l.Catalog.Aliases == nil {
		return mapSlice(strings.Split(list.Text, ","), l.spellMachine)
	}
	return mapSlice(l.Catalog.Aliases.Split(list, l.isClient), l.spellMachine)
}

// moment stops at the first word that is not NAME=VALUE, where an armed step starts.
func (l *Line) moment() faults.Moment {
	m := faults.Moment{Point: l.OneOf("point", l.Catalog.momentNames())}
	text := syntax.Text[string]()
	set := syntax.NewOptionSet(
		syntax.Value("by", &m.By, text),
		syntax.Value("key", &m.Key, text),
		syntax.Value("store", &m.Store, text),
		syntax.Value("from", &m.From, text),
		syntax.Value("nth", &m.Nth, syntax.Int),
	)
	for word, _ := l.Peek(); word.HasValue(); word, _ = l.Peek() {
		l.Fail(set.Read(l.Next("an option")))
	}
	if set.Given("nth") && m.Nth < 1 {
		l.Failf("nth counts from 1")
	}
	m.By = l.spellMachine(m.By)
	m.Store = l.spellMachine(m.Store)
	m.From = l.spellMachine(m.From)
	return m
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
