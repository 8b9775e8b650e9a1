package script

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Format is the version of the file format that this package reads and writes.
const Format = 1

// Parse reads and validates a scenario file. Name is for errors, which are of type *Error.
func Parse(name string, r io.Reader, names Names) (*Scenario, error) {
	text, err := decode(r)
	if err != nil {
		return nil, &Error{name, 1, err}
	}
	p := parser{scenario: New(), names: names, begun: map[string]bool{}}
	p.scenario.Name = name
	for line := range strings.SplitSeq(text, "\n") {
		p.line++
		if err := p.parseLine(line); err != nil {
			return nil, &Error{name, p.line, err}
		}
	}
	s := p.scenario
	if !p.started {
		s.Comments = p.comments
	}
	slices.Sort(s.Regions)
	s.Regions = slices.Compact(s.Regions)
	if err := s.validate(names, p.lines); err != nil {
		return nil, err
	}
	return s, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func decode(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return lineEnds.Replace(string(data)), err
}

type parser struct {
	scenario *Scenario
	names    Names
	begun    map[string]bool
	line     int
	lines    setUpLines
	// started is set by any step, and pastTop by any but format.
	started, pastTop bool
	comments         []string // since the last step
	firstAction      int      // its line
	firstParagraph   int      // how many comments came before the first blank line after one
}

func (p *parser) parseLine(line string) error {
	line = strings.Trim(line, " \t")
	if comment, ok := strings.CutPrefix(line, "#"); ok {
		p.comments = append(p.comments, strings.TrimPrefix(comment, " "))
		return nil
	}
	words, err := splitWords(line)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(words, func(w word) bool { return !isText(w.text) }):
		return errors.New("this is not text: save the file as UTF-8")
	case len(words) == 0:
		if p.firstParagraph == 0 {
			p.firstParagraph = len(p.comments)
		}
		return nil
	}
	c := &cursor{words: words, names: p.names, begun: p.begun, line: p.line}
	verb := words[0].keyword()
	if slices.Contains(setUpVerbs, verb) {
		p.setUp(c)
	} else {
		p.step(c)
	}
	c.end()
	p.started, p.pastTop, p.comments = true, p.pastTop || verb != "format", nil
	return c.err
}

func (p *parser) step(c *cursor) {
	s := p.scenario
	step := c.step()
	switch n := p.firstParagraph; {
	case p.started:
		step.Comments = p.comments
	case n > 0 && n < len(p.comments):
		s.Comments, step.Comments = p.comments[:n:n], p.comments[n:]
	default:
		s.Comments = p.comments
	}
	// To expect a violation does nothing until the run ends, so it may stand among the set-up.
	if _, idle := step.Action.(ExpectViolation); !idle && p.firstAction == 0 {
		p.firstAction = p.line
	}
	s.Steps = append(s.Steps, step)
	c.fail(checkSteps(len(s.Steps)))
}

var setUpVerbs = []string{"format", "seed", "stores", "regions", "leader", "load", "set", "defect"}

func (p *parser) setUp(c *cursor) {
	s := p.scenario
	verb := c.next("a step").keyword()
	if p.firstAction > 0 {
		c.failf("%s is set-up, so it must come before the first action, on line %d", verb, p.firstAction)
	}
	if !p.pastTop {
		s.Comments = append(s.Comments, p.comments...)
	}
	switch verb {
	case "format":
		p.format(c)
	case "seed":
		s.Seed = read(c, "the seed", parseUint[sim.Seed])
	case "stores":
		s.Stores = read(c, "the number of stores", parseInt)
		c.fail(checkStores(s.Stores))
	case "regions":
		for _, w := range c.arguments("a split point") {
			s.Regions = append(s.Regions, txn.Key(w.text))
			c.fail(checkKey(txn.Key(w.text)))
		}
		c.fail(checkRegions(len(s.Regions) + 1))
	case "leader":
		s.Leaders = append(s.Leaders, Leader{c.key(), c.store()})
		p.lines.leaders = append(p.lines.leaders, p.line)
	case "load":
		c.pairs("KEY=VALUE", func(key, value string) {
			s.Load = append(s.Load, txn.Pair{Key: txn.Key(key), Value: value})
			p.lines.load = append(p.lines.load, p.line)
		})
		c.fail(checkLoad(len(s.Load)))
	case "set":
		c.pairs("NAME=VALUE", func(name, value string) {
			s.Settings = append(s.Settings, Setting{name, value})
			p.lines.settings = append(p.lines.settings, p.line)
		})
	case "defect":
		s.Defects = append(s.Defects, c.oneOf("defect", defectNames()))
	}
}

func (p *parser) format(c *cursor) {
	switch version := read(c, "the format's version", parseInt); {
	case version > Format:
		c.failf("format %d is newer than this program, which reads format %d", version, Format)
	case version < Format:
		c.failf("there is no format %d", version)
	case p.started:
		c.failf("format must be the first step")
	}
}

func (c *cursor) pairs(form string, add func(name, value string)) {
	for _, w := range c.arguments(form) {
		name, value, ok := w.pair()
		if !ok {
			c.failf("%.64q is not %s", w.text, form)
		}
		add(name, value)
	}
}
