package main

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/txnsim/txnsim/harness"
)

//go:embed harmless.txt
var harmlessList string

// readHarmless returns the IDs of a list, whose lines each have an ID and a reason. An ID with no reason does not count.
func readHarmless(list string) map[string]bool {
	ids := map[string]bool{}
	for line := range strings.Lines(list) {
		words := strings.Fields(line)
		if len(words) > 1 && !strings.HasPrefix(line, "#") {
			ids[words[0]] = true
		}
	}
	return ids
}

type result struct {
	site  site
	trial trial
}

// summary counts the results. A mutant that is found counts as that, even if it is listed as harmless.
func summary(results []result, harmless map[string]bool) string {
	var text strings.Builder
	outcomes := map[outcome]int{}
	panics, excused := 0, 0
	for _, r := range results {
		outcomes[r.trial.outcome]++
		if r.trial.failure == harness.KindPanic {
			panics++
		}
		switch {
		case !harmless[r.site.id]:
		case r.trial.outcome == found:
			fmt.Fprintf(&text, "%s is listed as harmless, but fails: the list or the verdict is wrong\n", r.site.id)
		default:
			excused++
		}
	}
	fmt.Fprintf(&text, "found %d of %d, %d of them by a panic\n", outcomes[found], len(results), panics)
	fmt.Fprintf(&text, "survivors: %d unseen, %d with no effect, %d unreached, %d stuck\n",
		outcomes[unseen], outcomes[noEffect], outcomes[unreached], outcomes[stuck])
	fmt.Fprintf(&text, "without the %d that are listed as harmless: found %d of %d\n", excused, outcomes[found], len(results)-excused)
	return text.String()
}
