package harness

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

const (
	module = "github.com/txnsim/txnsim"
	// unstamped is Go's version for a build that has none, as under go run.
	unstamped = "(devel)"
)

// Version names this build of txnsim: a tag, or a pseudo-version with its commit. Where Go stamps none, or the source had
// uncommitted changes, it ends with a checksum of the program, so that two different builds have two names.
func Version() string { return version() }

// NamesOneBuild reports whether two programs of that version are sure to be the same.
func NamesOneBuild(version string) bool {
	return version != unstamped && !strings.HasSuffix(version, "+dirty")
}

var version = sync.OnceValue(func() string {
	stamp := stampedVersion()
	if NamesOneBuild(stamp) {
		return stamp
	}
	sum, err := programChecksum()
	if err != nil {
		return stamp
	}
	return fmt.Sprintf("%s.%08x", strings.Trim(stamp, "()"), sum)
})

func stampedVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return unstamped
	}
	for _, m := range append(info.Deps, &info.Main) {
		// The version of a replaced module says nothing of the code that took its place.
		if m.Path == module && m.Version != "" && m.Replace == nil {
			return m.Version
		}
	}
	return unstamped
}

// programChecksum covers only the start of the program, since every command of such a build waits for it. That part
// holds Go's build ID, a hash of the whole program, which the linker puts in the headers or before the first instruction.
func programChecksum() (uint32, error) {
	const start = 1 << 20
	path, err := os.Executable()
	if err != nil {
		return 0, err
	}
	program, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer program.Close() //nolint:errcheck // It was only read.
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.LimitReader(program, start))
	return sum.Sum32(), err
}
