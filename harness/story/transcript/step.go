package transcript

import (
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
)

// repeatsTold is how many runs of a step under "every" count as the script's own.
const repeatsTold = 3

type stepLog struct {
	// unanswered has the steps under way that belong to no client, by their text in the file.
	unanswered map[string][]*Note
	// repeats counts the runs of each step under "every".
	repeats map[stepID]int
	// commented has the first comment line of each step whose comments have been told.
	commented map[*string]bool
}

type stepID struct {
	line int
	text string
}

func newStepLog(plan *harness.Plan) stepLog {
	log := stepLog{unanswered: map[string][]*Note{}, repeats: map[stepID]int{}, commented: map[*string]bool{}}
	for _, step := range plan.Steps {
		if recurs(step) {
			inner := step.Innermost()
			log.repeats[stepID{inner.Line, inner.Action.String()}] = 0
		}
	}
	return log
}

func recurs(step harness.Step) bool {
	_, every := step.Action.(harness.Every)
	armed, isArmed := step.Action.(harness.Armed)
	return every || isArmed && recurs(armed.Body())
}

// comment tells a step's comments once: at its start or, if that is never traced, at its end.
func (t *Transcript) comment(step harness.Step) {
	if len(step.Comments) == 0 || t.commented[&step.Comments[0]] {
		return
	}
	t.commented[&step.Comments[0]] = true
	note := t.Say(Comment, Notable, "comment", "").With(step.Comments...)
	note.Text = strings.TrimSpace(strings.Join(step.Comments, "\n"))
	note.Scripted = true
}

// countAsScripted reports whether a step is the script's own, and not a random fault or a late run of a step that repeats.
func (t *Transcript) countAsScripted(step harness.Step) bool {
	injected, _ := t.previous.(faults.Injected)
	if _, random := injected.Fault.(faults.Custom); random {
		return false
	}
	if !step.Background || len(t.repeats) == 0 {
		return true
	}
	id := stepID{step.Line, step.Action.String()}
	if _, repeats := t.repeats[id]; repeats {
		t.repeats[id]++
	}
	return t.repeats[id] <= repeatsTold
}

// quote words a step's note by the step's own text, for a narrator to improve on.
func quote(note *Note, text string) *Note {
	note.Text = text
	note.Unworded = true
	return note
}

func (t *Transcript) stepBegan(step harness.Step) *Note {
	t.comment(step)
	traits := step.Traits()
	if traits.Client != "" {
		return t.clientAsks(step, traits)
	}
	scripted := t.countAsScripted(step)
	text := step.Action.String()
	note := t.Say(Answer, Notable, "step", "").With(text)
	note.Scripted = scripted
	if !scripted {
		note.Weight = Minor // What comes of it is told anyway.
	}
	switch action := step.Action.(type) {
	case harness.Fault, harness.Sleep, harness.Armed:
		return nil // It shows in what follows it.
	case harness.RandomFaults:
		note.Word("random faults start")
		if action.Every != 0 {
			note.Text += ", about " + action.Every.String() + " apart"
		}
		return note
	}
	switch {
	case traits.Expects:
		note.Weight = Minor
		note.Keys = keysOf(step.Action)
		return note.Word("the script checks: %s", text)
	case traits.HasResult:
		note.Kind = Ask
		t.unanswered[text] = append(t.unanswered[text], note)
	}
	if phrased, ok := step.Action.(Phrased); ok {
		return note.Word("the script asks to %s", phrased.Phrase())
	}
	return quote(note, "the script starts "+text)
}

func (t *Transcript) clientAsks(step harness.Step, traits harness.Traits) *Note {
	client := t.Client(traits.Client)
	client.Step = nil
	if traits.Begins {
		client.Txn = 0
	}
	text := step.Action.String()
	ask := t.Work(Notable, "step", traits.Client, traits.Client).With(text)
	ask.Kind = Ask
	ask.Keys = keysOf(step.Action)
	ask.Scripted = ask.Scripted && t.countAsScripted(step)
	client.Step = ask
	return t.quoteStart(ask, text)
}

func (t *Transcript) quoteStart(ask *Note, step string) *Note {
	return quote(ask, t.Actor(ask.Client)+" starts "+operationOf(step, ask.Client))
}

// operationOf returns a client's step without the client's name.
func operationOf(step, client string) string {
	return Clip(strings.TrimPrefix(step, syntax.Quote(client)+" "))
}

func keysOf(action harness.Action) (keys []string) {
	action.Rename(func(role faults.Role, name string) string {
		if role == faults.RoleKey {
			keys = append(keys, name)
		}
		return name
	})
	return keys
}

func (t *Transcript) stepEnded(e harness.StepEnded) *Note {
	t.comment(e.Step)
	if _, waits := e.Step.Action.(harness.Wait); waits {
		return nil // The step that it waited for has its own answer.
	}
	text := e.Step.Action.String()
	if name := e.Step.Traits().Client; name != "" {
		note := t.Work(Notable, "step", name, name).With(text, e.Result)
		note.Kind = Answer
		note.Keys = keysOf(e.Step.Action)
		actor, operation, result := t.Actor(name), operationOf(text, name), Clip(e.Result)
		note.Short = actor + " runs " + operation + " => " + result
		t.Client(name).Step = nil
		return quote(note, actor+" ends "+operation+" => "+result)
	}
	if len(t.unanswered[text]) == 0 {
		return nil
	}
	ask := t.unanswered[text][0]
	t.unanswered[text] = t.unanswered[text][1:]
	note := t.Say(Answer, ask.Weight, "step", ask.Where).With(text, e.Result).About(ask.Txns...)
	note.Step = ask
	note.Scripted = ask.Scripted
	note.Client = ask.Client
	note.Keys = ask.Keys
	note.Range = ask.Range
	if phrased, ok := e.Step.Action.(Phrased); ok {
		return note.Word("the request to %s ends => %s", phrased.Phrase(), Clip(e.Result))
	}
	return quote(note, "the script's "+text+" ends => "+Clip(e.Result))
}
