package harnesstest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/story"
	"github.com/txnsim/txnsim/harness/terminal"
)

const usualShrinkTime = 30 * time.Second

// describe shrinks and saves a report's failures, and returns what the test prints for them.
func (o Options) describe(t testing.TB, r *fuzz.Report) string {
	dir, err := filepath.Abs(cmp.Or(o.Out, filepath.Join(os.TempDir(), "txnsim-failures")))
	if err != nil {
		t.Fatal(err)
	}
	// In a cleanup, the test's own context is already done.
	ctx := context.WithoutCancel(t.Context())
	shrinkTime := cmp.Or(o.ShrinkTime, usualShrinkTime)
	trouble := fuzz.Campaign{}.Save(ctx, r, dir, shrinkTime)
	replayThroughTest(t, r)
	var text strings.Builder
	for _, f := range r.Failures {
		fmt.Fprintf(&text, "%s failed like seed %d: %s\n\n%s\n", r.Share(f.Count), f.Seed, f.Violation, f.Scenario)
		if f.Shrunk != nil && f.Shrunk.Stopped {
			fmt.Fprintf(&text, "Shrinking stopped at its limit of %s, Options.ShrinkTime, so a shorter scenario may exist.\n\n", shrinkTime)
		}
		if !f.Hang {
			trouble = errors.Join(trouble, tell(ctx, &text, f))
		}
		if f.File != "" {
			fmt.Fprintf(&text, "replay: %s\n", f.ReplayFile)
		}
		// A drawn scenario has neither a file nor a seed that generates it.
		if r.Target.Scenario == nil || r.File != "" {
			fmt.Fprintf(&text, "replay the whole run: %s\n", f.Replay)
		}
	}
	if trouble != nil {
		fmt.Fprintln(&text, trouble)
	}
	return terminal.Escape(text.String())
}

// tell adds a failure's story to the text, and writes its page beside its file.
func tell(ctx context.Context, text *strings.Builder, f fuzz.Failure) error {
	var page bytes.Buffer
	told, err := story.WritePage(ctx, &page, f.Scenario)
	if err == nil {
		err = told.Text(text, story.Filter{})
	}
	if err != nil || f.File == "" {
		return err
	}
	path := strings.TrimSuffix(f.File, filepath.Ext(f.File)) + ".html"
	if err := write(path, output.Page, page.Bytes()); err != nil {
		return err
	}
	fmt.Fprintf(text, "\npage: %s\n", path)
	return nil
}

func describeInconclusive(t testing.TB, r *fuzz.Report) string {
	replayThroughTest(t, r)
	text := "inconclusive: " + r.Reason
	for _, run := range r.Inconclusive {
		text += fmt.Sprintf("\n%s: %s", run.Replay, run.Reason)
	}
	return terminal.Escape(text)
}

// replayThroughTest gives the report of a system that has no program commands that run this test again.
func replayThroughTest(t testing.TB, r *fuzz.Report) {
	if r.Target.System.Catalog().Program != "" {
		return
	}
	for i := range r.Failures {
		f := &r.Failures[i]
		f.Replay = testCommand(t, seedsVariable, fmt.Sprint(f.Seed))
		if r.Target.Scenario == nil {
			f.ReplayFile = testCommand(t, replayVariable, f.File)
			continue
		}
		f.ReplayFile = f.Replay
		if replayed := os.Getenv(replayVariable); replayed != "" {
			f.ReplayFile = testCommand(t, replayVariable, replayed)
			f.Replay = f.ReplayFile
		}
	}
	for i := range r.Inconclusive {
		r.Inconclusive[i].Replay = testCommand(t, seedsVariable, fmt.Sprint(r.Inconclusive[i].Seed))
		if replayed := os.Getenv(replayVariable); replayed != "" {
			r.Inconclusive[i].Replay = testCommand(t, replayVariable, replayed)
		}
	}
}

// testCommand returns the shell command that runs this test, from any folder, with one variable set.
func testCommand(t testing.TB, variable, value string) string {
	folder, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	return variable + "=" + terminal.Command(value, "go", "-C", folder, "test", "-run", terminal.TestPattern(t.Name()))
}

// writeJUnit names the report after the test's folder, the test and the shard, so that all of a CI run can share one folder.
func writeJUnit(t testing.TB, shard fuzz.Shard, r *fuzz.Report) error {
	dir := os.Getenv(junitVariable)
	if dir == "" {
		return nil
	}
	folder, err := os.Getwd()
	if err != nil {
		return err
	}
	text, err := fuzz.JUnit(t.Name(), r.Cases())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := fmt.Sprintf("%s.%s.%d.xml", filepath.Base(folder), url.QueryEscape(t.Name()), shard.Index)
	return write(filepath.Join(dir, name), output.JUnit, text)
}

func write(path string, kind output.Kind, data []byte) error {
	files, err := output.Plan(nil, output.File{Path: path, Kind: kind})
	if err != nil {
		return err
	}
	return files.Write(path, data)
}
