package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
)

func mergeCommand(system harness.System) *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Merge the JSON reports of a campaign's shards",
		Long: `Merge adds up reports of fuzz --json, and prints the one that a single process would have given.
A file may hold several reports, and - is standard input.

Exit status: 0 passed, 1 a failure, 2 bad input, 3 inconclusive or seeds are missing.`,
		Example: `  PROGRAM merge shard-*.json
  PROGRAM merge shard-*.json --junit report.xml --json > all.json`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) == 0 {
				return fmt.Errorf("name the reports that fuzz --json printed; see %s --help", cmd.CommandPath())
			}
			var err error
			flags.files, err = output.Plan(files, output.File{Path: flags.junit, Kind: output.JUnit})
			if err != nil {
				return err
			}
			stopQuitting := quitOnInterrupt(cmd.Context())
			var reports []*fuzz.Report
			for _, file := range files {
				read, err := readReports(cmd.InOrStdin(), file)
				if err != nil {
					return fmt.Errorf("%s: %w", file, output.WithoutPath(err))
				}
				reports = append(reports, read...)
			}
			stopQuitting()
			all, err := fuzz.Merge(reports...)
			if err == nil {
				err = flags.deliver(cmd, all)
			}
			if err != nil {
				return err
			}
			return VerdictStatus(all.Verdict)
		},
	}
	flags.registerReport(cmd, system)
	return cmd
}

func readReports(stdin io.Reader, path string) ([]*fuzz.Report, error) {
	if path == "-" {
		return fuzz.ReadReports(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return fuzz.ReadReports(file)
}
