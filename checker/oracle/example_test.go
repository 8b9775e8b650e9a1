package oracle_test

import (
	"fmt"

	"github.com/txnsim/txnsim/checker/oracle"
)

func ExampleChecker() {
	var c oracle.Checker
	first, second := c.Request(), c.Request()
	fmt.Println(c.Return(second, 9))
	fmt.Println(c.Return(first, 7)) // concurrent, so it may be lower
	fmt.Println(c.Return(c.Request(), 8))
	// Output:
	// <nil>
	// <nil>
	// timestamp went back: 0:8 is not above 0:9, which was returned before it was requested
}
