package scenarios

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/txnsim/txnsim"

// Version names this build of txnsim: a tag, or a pseudo-version with its commit. It is "(devel)" where Go stamps none, as under go run.
func Version() string { return version() }

var version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
})
