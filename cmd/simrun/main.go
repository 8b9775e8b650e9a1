// Simrun runs, fuzzes, shrinks and explains simulated TiKV clusters, and checks histories.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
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
		Use:           "simrun",
		Short:         "A deterministic simulation testbed for TiKV's transaction layer",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(runCommand(), fuzzCommand(), listCommand(), checkCommand())
	root.AddCommand(explainCommand())
	return root
}
