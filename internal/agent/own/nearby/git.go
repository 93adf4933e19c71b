package nearby

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/agent/sandbox"
)

// top returns the top of the git checkout that dir is in, or else dir.
func top(dir string) string {
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if exists(above, ".git") {
			return above
		}
	}
	return dir
}

// addHistory adds the repository of each file in Answers. The layout is that of gitrepository-layout(5).
func (s *search) addHistory() {
	for i := 0; i < len(s.Answers); i++ {
		path, err := sandbox.Resolve(s.Answers[i])
		git := filepath.Join(top(filepath.Dir(path)), ".git")
		if err != nil || !exists(git) {
			continue
		}
		for _, dir := range pointedTo(git, filepath.Dir(git)) { // in a worktree or a submodule, .git is a file
			git = dir
		}
		for _, dir := range pointedTo(filepath.Join(git, "commondir"), git) {
			git = dir
		}
		if slices.Contains(s.Repositories, git) {
			continue
		}
		objects := filepath.Join(git, "objects")
		s.Repositories = append(s.Repositories, git)
		s.Objects = slices.Concat(s.Objects, []string{objects, filepath.Join(git, "lfs")},
			pointedTo(filepath.Join(objects, "info/alternates"), objects))

		// The repository's other checkouts have the same evals.
		checkouts := []string{git}
		worktrees, _ := os.ReadDir(filepath.Join(git, "worktrees"))
		for _, worktree := range worktrees {
			dir := filepath.Join(git, "worktrees", worktree.Name())
			checkouts = append(checkouts, pointedTo(filepath.Join(dir, "gitdir"), dir)...)
		}
		for _, checkout := range checkouts {
			if filepath.Base(checkout) == ".git" {
				s.walk(filepath.Dir(checkout))
			}
		}
	}
}

// pointedTo reads one of git's files that hold a path on each line, which may be relative to base.
func pointedTo(file, base string) (paths []string) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		path := strings.TrimSpace(strings.TrimPrefix(line, "gitdir:"))
		if path == "" {
			continue
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}
