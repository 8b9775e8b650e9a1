package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"simrun": main}) }

// TestScripts runs the scripts in each folder of testdata, with simrun as a command.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join("testdata", "*", "*.txtar"))
	if err != nil || len(scripts) == 0 {
		t.Fatal("no scripts:", err)
	}
	testscript.Run(t, testscript.Params{Files: scripts, RequireExplicitExec: true})
}
