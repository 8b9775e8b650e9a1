package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/textfile"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/sim"
)

// Format is the version of the file format that this package reads and writes.
const Format = 1

// An Error is a mistake in a plan, and where it is.
type Error struct {
	File string
	Line int // zero if the mistake is on no line of a file
	Err  error
}

func (e *Error) Error() string {
	file := cmp.Or(e.File, "scenario")
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", file, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", file, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Load reads and validates a scenario file.
func Load(system System, path string) (*Plan, error) {
	file, err := os.Open(path)
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, bad.Err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return Parse(system, path, file)
}

// Parse reads and validates a scenario. Name is for errors, which are of type *Error.
func Parse(system System, name string, r io.Reader) (*Plan, error) {
	text, err := decode(r)
	if err != nil {
		return nil, &Error{name, strings.Count(text, "\n") + 1, err}
	}
	p, err := parseText(system, name, text, nil)
	// A line may name a client that begins on a later one, which only a second reading can know.
	if err == nil && p.askedForClient {
		p, err = parseText(system, name, text, p.clients)
	}
	if err != nil {
		return nil, err
	}
	if err := p.plan.Validate(); err != nil {
		return nil, err
	}
	return p.plan, nil
}

func parseText(system System, name, text string, allClients map[string]bool) (*parser, error) {
	p := newParser(NewPlan(system))
	p.plan.Name = name
	p.allClients = allClients
	for line := range strings.SplitSeq(text, "\n") {
		p.line++
		if err := p.parseLine(line); err != nil {
			return nil, &Error{name, p.line, err}
		}
	}
	if !p.started {
		p.plan.Comments = p.comments
	}
	return p, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the text of a file or, with an error, as much of it as is sound.
func decode(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	data, err = io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	return lineEnds.Replace(string(data)), err
}

// A parser reads one file, a line at a time.
type parser struct {
	plan    *Plan
	catalog *Catalog
	clients map[string]bool // that have begun
	line    int

	allClients     map[string]bool // from an earlier reading, if there was one
	askedForClient bool

	started        bool     // by any step
	pastTop        bool     // by any step but format
	firstAction    int      // its line
	comments       []string // since the last step
	firstParagraph int      // how many comments came before the first blank line after one
}

func newParser(plan *Plan) *parser {
	return &parser{plan: plan, catalog: plan.System.Catalog(), clients: map[string]bool{}}
}

func (p *parser) isClient(name string) bool {
	p.askedForClient = true
	return p.clients[name] || p.allClients[name]
}

func (p *parser) parseLine(text string) error {
	text = strings.Trim(text, " \t")
	if comment, ok := strings.CutPrefix(text, "#"); ok {
		p.comments = append(p.comments, strings.TrimPrefix(comment, " "))
		return nil
	}
	words, err := syntax.Split(text)
	if err != nil {
		return err
	}
	if len(words) == 0 {
		p.firstParagraph = cmp.Or(p.firstParagraph, len(p.comments))
		return nil
	}
	line := &Line{Cursor: syntax.NewCursor(words), Catalog: p.catalog, Number: p.line, clients: p.clients, isClient: p.isClient}
	verb := words[0].Keyword()
	if p.catalog.isSetUp(verb) {
		p.setUp(line)
	} else {
		p.step(line, words)
	}
	line.End()
	p.started = true
	p.pastTop = p.pastTop || verb != "format"
	p.comments = nil
	return explainSlip(line.Err(), words)
}

func (p *parser) step(line *Line, words []syntax.Word) {
	step := line.step()
	step.Doubt = cmp.Or(line.Doubt, lostResult(step, words))
	split := p.firstParagraph
	switch {
	case p.started:
		step.Comments = p.comments
	case split > 0 && split < len(p.comments):
		p.plan.Comments = p.comments[:split:split]
		step.Comments = p.comments[split:]
	default:
		p.plan.Comments = p.comments
	}
	if p.firstAction == 0 && line.Err() == nil && !step.Traits().AtEnd {
		p.firstAction = p.line
	}
	p.plan.Steps = append(p.plan.Steps, step)
	line.Fail(checkSteps(len(p.plan.Steps)))
}

var sharedSetUpVerbs = []string{"format", "seed", "set", "defect"}

func (g *Grammar) isSetUp(verb string) bool {
	return slices.Contains(sharedSetUpVerbs, verb) || slices.Contains(g.LayoutVerbs, verb)
}

func (p *parser) setUp(line *Line) {
	verb := line.Next("a step").Keyword()
	if p.firstAction > 0 {
		line.Failf("%s is set-up, so it must come before the first action, on line %d", verb, p.firstAction)
	}
	if !p.pastTop {
		p.plan.Comments = append(p.plan.Comments, p.comments...)
	}
	switch verb {
	case "format":
		p.format(line)
	case "seed":
		p.plan.Seed = syntax.Read(&line.Cursor, "the seed", syntax.Uint[sim.Seed]())
	case "set":
		line.Pairs("NAME=VALUE", func(name, value string) { p.set(line, Setting{name, value}) })
	case "defect":
		p.plan.Defects = append(p.plan.Defects, line.OneOf("defect", p.catalog.DefectNames()))
	default:
		p.plan.Layout.Parse(verb, line)
	}
}

func (p *parser) set(line *Line, setting Setting) {
	if line.Err() == nil {
		line.Fail(p.catalog.CheckSetting(setting))
	}
	p.plan.Settings = append(p.plan.Settings, setting)
}

func (p *parser) format(line *Line) {
	version := line.Int("the format's version")
	switch {
	case version > Format:
		line.Failf("format %d is newer than this program, which reads format %d", version, Format)
	case version < Format:
		line.Failf("there is no format %d", version)
	case p.started:
		line.Failf("format must be the first step")
	}
}
