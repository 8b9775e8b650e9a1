package serve

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/cli"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/story"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// defaultAddress is where PD listens by default.
const defaultAddress = "127.0.0.1:2379"

const noReplay = "a served run does not replay by seed, because its clients decide when requests arrive"

type flags struct {
	cli.ScenarioFlags
	history, historyLimit, html string
	json                        bool
	system                      *System
}

// Command is the cli.Command of serve. It has a system of its own, whose scripted clients are the model's.
func Command(harness.System) *cobra.Command {
	f := flags{system: NewSystem()}
	cmd := &cobra.Command{
		Use:   "serve [SCENARIO]",
		Short: "Serve a simulated cluster to real programs, over gRPC",
		Long: `Serve runs a cluster in step with the wall clock, and answers TiKV's and PD's gRPC on loopback.
Its first line of output is "pd HOST:PORT". Faults come from the scenario file, and from steps
typed on standard input. Ctrl-C ends the run and prints its verdict. The exit status is that of run.`,
		Example: `  PROGRAM serve
  PROGRAM serve faults.sim --listen 127.0.0.1:0 --history run.edn --html run.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.Register(cmd, f.system, false)
	set := cmd.Flags()
	set.StringVar(&f.system.Listen, "listen", defaultAddress, "serve PD at this loopback `ADDRESS`; port 0 picks a free one")
	set.StringVar(&f.history, "history", "", "write the run's Jepsen history to `FILE`")
	set.StringVar(&f.historyLimit, "history-limit", "32MiB", "stop recording the history at about `SIZE`")
	set.StringVar(&f.html, "html", "", "write a page that steps through the run to `FILE`")
	set.BoolVar(&f.json, "json", false, "print the verdict as one JSON value, and other news to standard error")
	return cmd
}

func (f *flags) run(cmd *cobra.Command, args []string) error {
	plan, err := f.LoadOrEmpty(append(args, "")[0])
	if err != nil {
		return err
	}
	files, err := output.Plan(args, output.File{Path: f.history, Kind: output.History}, output.File{Path: f.html, Kind: output.Page})
	if err != nil {
		return err
	}
	limit, err := humanize.ParseBytes(f.historyLimit)
	if err != nil {
		return fmt.Errorf("--history-limit takes a size such as 32MiB, not %q", f.historyLimit)
	}
	f.system.HistoryLimit = int(min(limit, math.MaxInt))
	f.system.History = f.history != ""
	f.connect(cmd)
	heap.Tighten()

	var told *story.Story
	var result *harness.Result
	if f.html == "" {
		result, err = harness.Run(cmd.Context(), plan, harness.Options{})
	} else {
		told, err = story.TellOnce(cmd.Context(), plan)
	}
	if err != nil {
		return err
	}
	if told != nil {
		result = told.Result
	}
	result.Notes = append(result.Notes, noReplay)
	err = cli.PrintResult(cmd.OutOrStdout(), plan, result, f.json)
	if told != nil {
		err = errors.Join(err, files.Render(f.html, told.Page))
	}
	if f.history != "" {
		err = errors.Join(err, cli.WriteHistory(files, f.history, result))
	}
	if err != nil {
		return err
	}
	return cli.VerdictStatus(result.Verdict)
}

// connect gives the system the command's input and output. A reader that has gone must not stop the server, so errors are dropped.
func (f *flags) connect(cmd *cobra.Command) {
	news := cmd.OutOrStdout()
	if f.json {
		news = cmd.ErrOrStderr()
	}
	f.system.Steps = cmd.InOrStdin()
	if f.system.Steps == os.Stdin {
		surviveBackgroundRead()
	}
	f.system.Say = func(line string) { _, _ = fmt.Fprintln(news, line) }
	f.system.Ready = func(pds, stores []string) {
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), "pd", pds[0])
		var text strings.Builder
		for i, address := range pds[1:] {
			fmt.Fprintln(&text, script.PDName(i+2), address)
		}
		for i, address := range stores {
			fmt.Fprintln(&text, txn.StoreID(i+1), address)
		}
		text.WriteString("It listens on loopback only, and keeps nothing on disk: the data is gone when it stops.\n")
		text.WriteString("Type a step, such as: crash leader(a). Ctrl-C prints the verdict. The run does not replay by seed.")
		f.system.Say(text.String())
	}
}
