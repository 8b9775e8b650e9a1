// Simrun runs, fuzzes, shrinks and explains simulated TiKV clusters, and checks histories.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/txnsim/txnsim/scenarios"
)

// A status is an exit status. As an error, it ends a command that has already printed its result.
type status int

const (
	statusPassed status = iota
	statusFailed
	statusBadInput
	statusInconclusive
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() { os.Exit(int(execute())) }

func execute() status {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends the program, unless it is an echo: timeout(1) signals a process and then its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// A closed pipe is then an error like any other, and what was found is still saved.
	signal.Ignore(syscall.SIGPIPE)
	paceCollector()
	err := rootCommand().ExecuteContext(ctx)
	var s status
	if err == nil || errors.As(err, &s) {
		return s
	}
	fmt.Fprintln(os.Stderr, err)
	return statusBadInput
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "simrun",
		Short:   "A deterministic simulation testbed for TiKV's transaction layer",
		Version: scenarios.Version(),
		Example: `  simrun fuzz --seeds 1-1000
  simrun run --seed 42 --trace`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		runCommand(), fuzzCommand(), shrinkCommand(), explainCommand(), sweepCommand(),
		checkCommand(), learnCommand(), listCommand(), mergeCommand(), huntCommand(),
	)
	root.SetFlagErrorFunc(explainFlagError)
	completeNames(root)
	return root
}
