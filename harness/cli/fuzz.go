package cli

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/corpus"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/internal/spelling"
)

// defaultSeedCount is the length of a campaign that is given neither a last seed nor a time.
const defaultSeedCount = 1000

type fuzzFlags struct {
	ScenarioFlags
	reportFlags
	campaign   fuzz.Campaign
	seeds, out string
	known      string
	corpus     string
	noShrink   bool
	shrinkTime time.Duration
}

func fuzzCommand(system harness.System) *cobra.Command {
	var flags fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz [SCENARIO]",
		Short: "Run many seeds on all cores, and shrink and save what fails",
		Long: `Fuzz runs a scenario under many seeds. With no file, each seed generates its own.
It reports each bug once, by its lowest seed, and saves it shrunk under --out.
Ctrl-C or SIGTERM ends the search, and still prints and saves what it found.

Exit status: 0 passed, 1 a failure, 2 bad input, 3 inconclusive.`,
		Example: `  PROGRAM fuzz --seeds 1-1000
  PROGRAM fuzz --defect NAME --time 10s --fail-fast
  PROGRAM fuzz race.sim --focus PROBE --seeds random --time 1m
  PROGRAM fuzz --seeds 1-100000 --shard 0/4 --json > shard-0.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.Register(cmd, system, false)
	flags.registerFocus()
	flags.registerAllow()
	flags.registerReport(cmd, system)
	f := cmd.Flags()
	c := &flags.campaign
	f.StringVar(&flags.seeds, "seeds", "", "run the seeds `A-B`, A- or random (default 1-1000, or 1- with --time)")
	f.DurationVar(&c.Time, "time", 0, "end the search after `D`, such as 30s")
	f.IntVar(&c.Jobs, "jobs", runtime.GOMAXPROCS(0), "run `N` seeds at once")
	f.TextVar(&c.Shard, "shard", fuzz.Shard{}, "run only shard `I/N` of the seeds, where I counts from 0")
	f.BoolVar(&c.FailFast, "fail-fast", false, "end the search at the first failure")
	f.StringVar(&flags.out, "out", "failures", "save failures under `DIR`")
	f.StringVar(&flags.known, "known", "", "count the failures that match a file in `DIR`, and report only the others")
	f.StringVar(&flags.corpus, "corpus", "", "guide the search by what runs reach, and keep its corpus in `DIR`")
	f.BoolVar(&flags.noShrink, "no-shrink", false, "save each failure whole")
	f.DurationVar(&flags.shrinkTime, "shrink-time", time.Minute, "shrink each failure for at most `D`")
	return cmd
}

func (f *fuzzFlags) prepare(cmd *cobra.Command, args []string) (err error) {
	c := &f.campaign
	switch {
	case c.Jobs < 1 || c.Jobs > fuzz.MaxJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", fuzz.MaxJobs)
	case cmd.Flags().Changed("time") && c.Time <= 0:
		return errors.New("--time must be above zero")
	case f.shrinkTime < 0:
		return errors.New("--shrink-time must not be negative")
	case f.out == "":
		return errors.New("--out must name a folder")
	case cmd.Flags().Changed("known") && f.known == "":
		return errors.New("--known must name a folder")
	case cmd.Flags().Changed("corpus") && f.corpus == "":
		return errors.New("--corpus must name a folder")
	case f.corpus != "" && len(args) > 0:
		return fuzz.ErrCorpusWithScenario
	case f.known != "" && (f.noShrink || f.shrinkTime == 0):
		return errors.New("--known compares shrunk runs, so it needs time to shrink them")
	}
	if f.known != "" {
		// A project starts with no known failures, so an empty folder is no mistake.
		c.Known, err = fuzz.Load(f.system, f.known)
		if err != nil && !errors.Is(err, fuzz.ErrNoFiles) {
			return err
		}
	}
	if c.Target, err = f.targetOf(append(args, "")[0]); err != nil {
		return err
	}
	f.files, err = output.Plan(args,
		output.File{Path: f.junit, Kind: output.JUnit}, output.File{Path: f.out, Kind: output.Folder}, output.File{Path: f.corpus, Kind: output.Folder})
	if err != nil {
		return err
	}
	c.CountHoles = c.Scenario == nil // a scenario on which the real system loses data must not pass
	c.Program = ProgramName(f.system)
	if f.noShrink {
		f.shrinkTime = 0
	}
	c.Seeds, err = f.chosenSeeds(cmd)
	return err
}

// chosenSeeds returns those of --seeds, or the default. With --time, seeds that were given no end have none.
func (f *fuzzFlags) chosenSeeds(cmd *cobra.Command) (fuzz.Seeds, error) {
	const noEnd = 0
	given := cmd.Flags().Changed("seeds")
	timed := f.campaign.Time > 0
	switch {
	case given && timed:
		return ReadSeeds(cmd, f.seeds, noEnd)
	case given:
		return ReadSeeds(cmd, f.seeds, defaultSeedCount)
	case timed:
		return fuzz.Seeds{First: 1, Last: fuzz.Endless}, nil
	}
	return fuzz.Seeds{First: 1, Last: defaultSeedCount}, nil
}

func (f *fuzzFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.prepare(cmd, args); err != nil {
		return err
	}
	if f.corpus != "" {
		var err error
		f.campaign.Corpus, err = corpus.Open(f.corpus)
		if err != nil {
			return fmt.Errorf("cannot use the corpus: %w", err)
		}
	}
	progress := newSearchProgress(cmd, f.campaign)
	f.campaign.Progress = progress.update
	report, err := f.campaign.Search(cmd.Context())
	if err != nil {
		return err
	}
	progress.finish(report)
	if f.corpus != "" {
		cmd.PrintErrf("the corpus has %s\n", spelling.Count(f.campaign.Corpus.Size(), "scenario"))
	}
	found := len(report.Failures) + len(report.Holes)
	if found > 0 && f.shrinkTime > 0 && cmd.Context().Err() == nil {
		cmd.PrintErrf("shrinking %s\n", spelling.Count(found, "failure"))
	}
	unsaved := f.campaign.Save(cmd.Context(), report, f.out, f.shrinkTime)
	if err := errors.Join(unsaved, f.deliver(cmd, report)); err != nil {
		return err
	}
	return VerdictStatus(report.Verdict)
}
