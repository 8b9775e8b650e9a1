// Package output writes a command's files, and never destroys the user's work in doing so.
//
// A command names all its inputs and outputs to Plan before it starts work. An output may replace only an empty file or
// an earlier output of its own Kind. It may never be an input or another output, by whatever path or link.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one output of a command. An empty Path means that the user did not ask for it.
type File struct {
	Path string
	Kind Kind
}

// A Set is the outputs that Plan has accepted.
type Set struct {
	inputs []string
	files  []File
}

// Plan returns the set of those files, or an error if writing one of them would lose anything, or if its folder is missing.
// It changes nothing on disk.
func Plan(inputs []string, files ...File) (*Set, error) {
	s := &Set{inputs: inputs}
	for _, f := range files {
		if f.Path != "" {
			s.files = append(s.files, f)
		}
	}
	for i := range s.files {
		if err := s.check(i); err != nil {
			return nil, CannotWrite(s.files[i].Path, err)
		}
	}
	return s, nil
}

// check returns the reason, if there is one, not to write file i.
func (s *Set) check(i int) error {
	f := s.files[i]
	if isStream(f.Path) {
		return nil
	}
	place := locate(f.Path)
	for _, input := range s.inputs {
		if input != "" && place.is(locate(input)) {
			return fmt.Errorf("it would replace the input %s", input)
		}
	}
	for j, other := range s.files {
		bothFolders := f.Kind.isFolder && other.Kind.isFolder
		if j != i && !bothFolders && place.is(locate(other.Path)) {
			return fmt.Errorf("it is also this command's %s, and one output would replace the other", other.Kind.noun)
		}
	}
	if place.holds(os.Stdout) || place.holds(os.Stderr) {
		return errors.New("the command's own printing is redirected there")
	}
	if folder := filepath.Dir(place.path); !f.Kind.isFolder && !s.willHave(folder) {
		return fmt.Errorf("there is no folder %s", folder)
	}
	return f.Kind.mayTake(place)
}

// willHave reports whether a folder exists, or is one that the command makes: a planned folder, or a parent of one.
func (s *Set) willHave(folder string) bool {
	const separator = string(filepath.Separator)
	_, err := os.Stat(folder)
	return !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(s.files, func(f File) bool {
		return f.Kind.isFolder && strings.HasPrefix(locate(f.Path).path+separator, folder+separator)
	})
}

// A place is where a path leads.
type place struct {
	path string      // absolute, with no symbolic link in it
	info os.FileInfo // nil if nothing is there yet
}

func locate(path string) place {
	info, _ := os.Stat(path) // If the path is bad, writing to it says why.
	return place{resolve(path, mostLinks), info}
}

func (p place) is(other place) bool { return p.path == other.path || os.SameFile(p.info, other.info) }

func (p place) holds(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && os.SameFile(p.info, info)
}

// mostLinks is the longest chain of dangling links that resolve follows. It ends a loop of them.
const mostLinks = 8

// resolve is filepath.EvalSymlinks for a path whose end need not exist. It does not clean the path first,
// because link/.. is the parent of the link's target.
func resolve(path string, links int) string {
	const separator = string(filepath.Separator)
	if !filepath.IsAbs(path) {
		if current, err := os.Getwd(); err == nil {
			path = current + separator + path
		}
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	folder, name := filepath.Split(strings.TrimRight(path, separator))
	if folder == "" || name == "" {
		return path
	}
	folder = resolve(folder, links)
	path = filepath.Join(folder, name)
	target, err := os.Readlink(path)
	if err != nil || links == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = folder + separator + target
	}
	return resolve(target, links-1)
}

// isStream reports whether path is a device or a pipe, which holds nothing to lose.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir() || standardStream(path) != nil
}

// standardStream returns the stream that path names, wherever the shell has redirected it, or else nil.
func standardStream(path string) *os.File {
	return map[string]*os.File{"/dev/stdout": os.Stdout, "/dev/stderr": os.Stderr}[path]
}
