package spelling

import "github.com/dustin/go-humanize/english"

// Count returns a phrase such as "1 run" or "2,500 runs".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }
