package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/terminal"
	"github.com/txnsim/txnsim/internal/spelling"
)

// CarriageReturn lets a line of progress be drawn over.
var CarriageReturn = terminal.Trusted("\r")

// A searchProgress tells standard error how a search is going: in one line that a terminal redraws, or now and then in a log.
// It names each failure at once, so that the seed survives whatever happens to the process or its output.
type searchProgress struct {
	cmd          *cobra.Command
	campaign     fuzz.Campaign
	terminal     bool
	began, shown time.Time
	width        int // of the line on the terminal
	named        int // failures
}

func newSearchProgress(cmd *cobra.Command, c fuzz.Campaign) *searchProgress {
	now := time.Now()
	return &searchProgress{cmd: cmd, campaign: c, terminal: term.IsTerminal(int(os.Stderr.Fd())), began: now, shown: now}
}

func (p *searchProgress) update(r *fuzz.Report) {
	for _, f := range r.Failures[p.named:] {
		p.erase()
		p.cmd.PrintErrf("seed %d fails with %s\n", f.Seed, f.Kind)
	}
	p.named = len(r.Failures)
	switch since := time.Since(p.shown); {
	case p.terminal && since > 100*time.Millisecond:
		line := p.line(r) + p.share(r)
		p.cmd.PrintErrf("%s%-*s", CarriageReturn, p.width, line)
		p.width = max(p.width, len(line))
		p.shown = time.Now()
	case since > time.Minute:
		p.cmd.PrintErrln(p.line(r) + p.share(r))
		p.shown = time.Now()
	}
}

func (p *searchProgress) finish(r *fuzz.Report) {
	p.erase()
	if p.terminal {
		p.cmd.PrintErrln(p.line(r))
	}
}

func (p *searchProgress) erase() {
	if p.width > 0 {
		p.cmd.PrintErrf("%s%*s%s", CarriageReturn, p.width, "", CarriageReturn)
		p.width = 0
	}
}

func (p *searchProgress) line(r *fuzz.Report) string {
	seconds := time.Since(p.began).Seconds()
	return fmt.Sprintf("%s in %.1fs, %.0f a second, %d failed", spelling.Count(r.Runs, "run"), seconds, float64(r.Runs)/seconds, r.FailedRuns())
}

// share says how near the search is to whichever of its ends comes first.
func (p *searchProgress) share(r *fuzz.Report) string {
	c := p.campaign
	if c.Time == 0 && c.Seeds.Last == fuzz.Endless {
		return ""
	}
	done := float64(r.Runs) * float64(max(c.Shard.Of, 1)) / (float64(c.Seeds.Last-c.Seeds.First) + 1)
	if c.Time > 0 {
		done = max(done, float64(time.Since(p.began))/float64(c.Time))
	}
	return fmt.Sprintf(", %.0f%% done", 100*min(done, 1))
}
