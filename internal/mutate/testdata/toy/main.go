// Toy has a site for each operator, and one for each reason to exclude a site.
package main

import "fmt"

var rules = struct{ TakeLatches bool }{true}

func scale(n int) int {
	const factor = 10
	if n > 2 {
		return 0
	}
	if !rules.TakeLatches {
		n--
	}
	if n == 1 {
		hit()
	}
	n *= factor
	return n
}

func hit() { fmt.Print() }

func main() {
	defer fmt.Print(scale(1), scale(2), scale(3))
}
