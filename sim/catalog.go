package sim

import (
	"cmp"
	"maps"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// A Catalog is the set of points of one system. It never changes, so runs can share it.
//
// Whatever picks a point at random, or looks one up by name, does so in a catalog. That keeps a seed's run
// the same when the program links other packages with points of their own. A nil Catalog has all points.
type Catalog struct {
	points []Point // sorted by name
	// matches is what Match returns for each name in lower case. Most catalogs are never asked, so it is made on demand.
	matches func() map[string][]Point
}

func catalogOf(sorted []Point) *Catalog {
	matches := sync.OnceValue(func() map[string][]Point { return indexByName(sorted) })
	return &Catalog{sorted, matches}
}

// NewCatalog returns the catalog of those points.
func NewCatalog(points ...Point) *Catalog {
	sorted := slices.Clone(points)
	slices.SortFunc(sorted, comparePoints)
	return catalogOf(slices.Compact(sorted))
}

// DeclaredIn returns the catalog of the points that were declared by those packages, and by the packages below them.
// A package's external tests count as part of it. A command goes by its import path, and also by "main".
func DeclaredIn(importPaths ...string) *Catalog {
	// A command's symbols start with "main", but with its import path in its own tests.
	command := "main"
	if build, ok := debug.ReadBuildInfo(); ok {
		command = strings.TrimSuffix(build.Path, ".test")
	}
	resolve := func(importPath string) string {
		if importPath == "main" {
			return command
		}
		return importPath
	}
	var roots []string
	for _, importPath := range importPaths {
		roots = append(roots, resolve(importPath))
	}
	var found []Point
	for _, p := range allPoints.points {
		if within(resolve(declared[p].importPath), roots) {
			found = append(found, p)
		}
	}
	return catalogOf(found)
}

func within(importPath string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return importPath == root || importPath == root+"_test" || strings.HasPrefix(importPath, root+"/")
	})
}

// allPoints is replaced by each declaration, so that a catalog that has been handed out stays as it was.
var allPoints = catalogOf(nil)

// AllPoints returns the catalog of every point that the program has declared.
func AllPoints() *Catalog { return allPoints }

// Points returns the points of those kinds, or of every kind if none is given, sorted by name.
func (c *Catalog) Points(kinds ...PointKind) []Point {
	points := slices.Clone(cmp.Or(c, allPoints).points)
	if len(kinds) == 0 {
		return points
	}
	return slices.DeleteFunc(points, func(p Point) bool { return !slices.Contains(kinds, p.Kind()) })
}

// Names returns the names of the points that Points returns, each once.
func (c *Catalog) Names(kinds ...PointKind) []string {
	var names []string
	for _, p := range c.Points(kinds...) {
		names = append(names, p.String())
	}
	return slices.Compact(names)
}

// Match returns the point of that name, in any letter case, or else the messages of that family, such as "raft".
// If several points share the name, it returns them all. It returns none for an unknown name.
// The result is shared, and must not be changed.
func (c *Catalog) Match(name string) []Point {
	return slices.Clip(cmp.Or(c, allPoints).matches()[strings.ToLower(name)])
}

func indexByName(points []Point) map[string][]Point {
	families, index := map[string][]Point{}, map[string][]Point{}
	for _, p := range points {
		name, family := strings.ToLower(p.String()), strings.ToLower(p.Family())
		index[name] = append(index[name], p)
		if p.Kind() == Message {
			families[family] = append(families[family], p)
		}
	}
	maps.Copy(families, index) // A point hides a family of the same name.
	return families
}

// with returns a copy of c that also has p.
func (c *Catalog) with(p Point) *Catalog {
	i, _ := slices.BinarySearchFunc(c.points, p, comparePoints)
	return catalogOf(slices.Concat(c.points[:i], []Point{p}, c.points[i:]))
}

func comparePoints(a, b Point) int {
	return cmp.Or(strings.Compare(a.String(), b.String()), cmp.Compare(a, b))
}

// declaringPackage returns the import path of the package that is being initialised. That is the outermost
// caller short of the runtime, so a point that is declared through another package's helper belongs to its user.
func declaringPackage() string {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	var outermost string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if importPath := packageOf(frame.Function); importPath != "runtime" && importPath != "testing" {
			outermost = importPath
		}
	}
	return outermost
}

// packageOf returns the import path in a function's symbol. The linker escapes the dots of the path's last element.
func packageOf(symbol string) string {
	lastElement := strings.LastIndex(symbol, "/") + 1
	name, _, _ := strings.Cut(symbol[lastElement:], ".")
	escaped := symbol[:lastElement] + name
	importPath, err := url.PathUnescape(escaped)
	if err != nil {
		return escaped
	}
	return importPath
}
