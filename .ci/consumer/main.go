// Consumer uses the library from a module of its own, which .ci/run makes.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
)

const text = `
A begin
A put k 1
A commit  => ok
B begin
B get k   => 1
`

func main() {
	scenario, err := scenarios.Parse("consumer.sim", strings.NewReader(text))
	if err != nil {
		log.Fatal(err)
	}
	result, err := scenarios.Run(context.Background(), scenario, scenarios.Options{})
	if err != nil || result.Verdict != checker.Pass {
		log.Fatal(result, err)
	}
	fmt.Println("another module ran a scenario:", result.Verdict)
}
