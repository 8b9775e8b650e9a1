package learn

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios/explain"
	"github.com/txnsim/txnsim/sim"
)

// A Player plays lessons in a terminal.
type Player struct {
	Out  io.Writer
	Seed sim.Seed
	// Ask, if set, returns the reader's reply to a prompt. No outcome is written before it has.
	Ask func(prompt string) (string, error)
}

// Play tells each act of a lesson. The verdict is Pass if every run bore its answer out.
func (p Player) Play(ctx context.Context, l *Lesson) (checker.Verdict, error) {
	out, verdict := bufio.NewWriter(p.Out), checker.Pass
	title := fmt.Sprintf("Lesson %d: %s", l.Number, l.Title)
	say(out, title+"\n"+strings.Repeat("=", len(title)), l.Introduction, indented(l.Steps()))
	for i := range l.Acts {
		a := &l.Acts[i]
		say(out, "--- "+a.Heading()+" ---", a.Question)
		reaction, err := p.predict(out, a)
		if err != nil {
			return "", err
		}
		if a.Edits != nil {
			say(out, indented(a.Diff()))
		}
		story, err := explain.Tell(ctx, a.under(p.Seed))
		if err != nil {
			return "", err
		}
		if err := story.Text(out, explain.Filter{}); err != nil {
			return "", err
		}
		if story.Result.Verdict != checker.Pass {
			verdict, reaction = checker.Fail, "This run did not go as the lesson says, which is: "
		}
		say(out, "\n"+reaction+a.Answer)
	}
	return verdict, out.Flush()
}

// predict offers the choices and waits for the reader. It returns the words with which the answer starts.
func (p Player) predict(out *bufio.Writer, a *Act) (reaction string, err error) {
	var lines, letters []string
	right := ""
	for i, choice := range a.Choices {
		letters = append(letters, string(rune('a'+i)))
		if lines = append(lines, letters[i]+") "+choice.Text); choice.Right {
			right, reaction = letters[i], "The answer is "+lines[i]+"\n"
		}
	}
	prompt := "Make your prediction, and press Enter. "
	if lines == nil {
		reaction = "Answer: "
	} else {
		prompt = "Your prediction (" + strings.Join(letters, ", ") + "): "
		say(out, indented(lines))
	}
	if err := out.Flush(); err != nil || p.Ask == nil {
		return reaction, err
	}
	reply, err := p.Ask(prompt)
	if right != "" && strings.EqualFold(strings.Trim(reply, " )\r\n"), right) {
		reaction = "You were right. " + reaction
	}
	say(out, "")
	return reaction, err
}

// say writes paragraphs. The writer keeps any error for Flush.
func say(out *bufio.Writer, paragraphs ...string) {
	const width = 100
	for _, text := range paragraphs {
		if text != "" {
			text = wordwrap.WrapString(text, width) + "\n"
		}
		_, _ = out.WriteString(text + "\n")
	}
}

func indented(lines []string) string { return "    " + strings.Join(lines, "\n    ") }
