package explain_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain"
)

func ExampleTell() {
	s, err := scenarios.Parse("transfer.sim", strings.NewReader(`
		defect transfer-skips-lock-flush
		leader k s1
		T1 begin
		T1 lock k
		transfer k s2`))
	if err != nil {
		log.Fatal(err)
	}
	story, err := explain.Tell(context.Background(), s)
	if err != nil {
		log.Fatal(err)
	}
	lines, err := story.Lines(explain.Filter{})
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range lines {
		if line.Role == explain.Parting || line.Role == explain.Otherwise {
			fmt.Println(line.Text)
		}
	}
	fmt.Println(story.Result.Violations[0].Kind)
	// Output:
	// s1 drops T1's lock on k from its memory, and has no stored copy.
	// Without the defect, s1 copies T1's lock on k from its memory into Raft.
	// lock-lost
}
