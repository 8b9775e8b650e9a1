// Package ci_test checks the files in this folder. It is a module of its own, so that no user of txnsim downloads its tools.
package ci_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestWorkflow(t *testing.T) {
	linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{Shellcheck: "shellcheck"})
	if err != nil {
		t.Fatal(err)
	}
	text := read(t, "fuzz.yml")
	if found, err := linter.Lint("fuzz.yml", text, nil); err != nil || len(found) > 0 {
		t.Error(err, found)
	}
	if found, _ := linter.Lint("fuzz.yml", bytes.ReplaceAll(text, []byte("needs: shard"), []byte("needs: shards")), nil); len(found) == 0 {
		t.Error("a misspelt job passes")
	}
}

// TestJob decodes the manifest as the API server does under strict field validation.
func TestJob(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := (&runtime.SchemeBuilder{core.AddToScheme, batch.AddToScheme}).AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	claimText, jobText, _ := bytes.Cut(read(t, "job.yaml"), []byte("\n---\n"))
	var claim core.PersistentVolumeClaim
	var job batch.Job
	if err := runtime.DecodeInto(decoder, claimText, &claim); err != nil {
		t.Fatal(err)
	}
	if err := runtime.DecodeInto(decoder, jobText, &job); err != nil {
		t.Fatal(err)
	}
	if runtime.DecodeInto(decoder, bytes.ReplaceAll(jobText, []byte("parallelism"), []byte("paralelism")), new(batch.Job)) == nil {
		t.Error("a misspelt field passes")
	}

	pod := job.Spec.Template.Spec
	if *job.Spec.CompletionMode != batch.IndexedCompletion || pod.RestartPolicy != core.RestartPolicyNever {
		t.Error("a limit for each index, and a failure policy, need an Indexed Job whose pods never restart")
	}
	shard := fmt.Sprintf(`--shard "$JOB_COMPLETION_INDEX/%d"`, *job.Spec.Completions)
	if command := strings.Join(pod.Containers[0].Command, " "); !strings.Contains(command, shard) {
		t.Errorf("the command lacks %s: %s", shard, command)
	}
	if got := pod.Volumes[0].PersistentVolumeClaim.ClaimName; got != claim.Name {
		t.Errorf("the pods mount %s, but the claim is %s", got, claim.Name)
	}
}
