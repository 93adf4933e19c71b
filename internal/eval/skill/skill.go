// Package skill reads SKILL.md folders, and gives them to an agent that asks.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/goccy/go-yaml"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/world/workspace"
)

// File is a skill's main file.
const File = "SKILL.md"

// Skill is a folder of instructions.
type Skill struct {
	Name        string
	Description string
	Files       workspace.Files
}

// String names the skill and its content.
func (s Skill) String() string { return s.Name + "@" + workspace.Hash(s.Files)[:12] }

// Find reads the skill at dir, or else each one directly under it.
func Find(dir string, limit int64) ([]Skill, error) {
	dirs := []string{dir}
	if _, err := os.Stat(filepath.Join(dir, File)); err != nil {
		entries, _ := os.ReadDir(dir)
		dirs = nil
		for _, entry := range entries {
			if _, err := os.Stat(filepath.Join(dir, entry.Name(), File)); err == nil {
				dirs = append(dirs, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if dirs == nil {
		return nil, fmt.Errorf("there is no %s in %s, or in a folder of it", File, dir)
	}
	skills := make([]Skill, len(dirs))
	for i, dir := range dirs {
		var err error
		if skills[i], err = read(dir, limit); err != nil {
			return nil, err
		}
	}
	return skills, nil
}

func read(dir string, limit int64) (s Skill, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return s, err
	}
	defer root.Close()
	return Read(root.FS(), dir, limit)
}

// Read reads the skill that is the whole of fsys, which messages call dir.
func Read(fsys fs.FS, dir string, limit int64) (s Skill, err error) {
	if s.Files, err = workspace.Load(fsys, limit); err != nil {
		return s, fmt.Errorf("%s: %w", dir, err)
	}
	shown := filepath.Join(dir, File)
	text, err := textfile.Read(s.Files, File, shown, limit)
	if err != nil {
		return s, err
	}
	front, _, err := strict.FrontMatter(shown, text)
	if err != nil {
		return s, err
	}
	// The format is not ours, so unknown keys are ignored.
	var keys struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(front), &keys); err != nil {
		line := 1
		if yamlErr, ok := errors.AsType[yaml.Error](err); ok && yamlErr.GetToken() != nil {
			line, err = yamlErr.GetToken().Position.Line, errors.New(yamlErr.GetMessage())
		}
		return s, strict.Errorf(shown, line, "not valid YAML: %v", err)
	}
	s.Name, s.Description = strings.TrimSpace(keys.Name), wording.OneLine(keys.Description)
	if s.Name == "" || s.Description == "" || strings.ContainsAny(s.Name, `/\`) || strings.HasPrefix(s.Name, ".") ||
		strings.ContainsFunc(s.Name, unicode.IsControl) {
		return s, strict.Errorf(shown, 1,
			"the front matter needs a name, which is one line and no path, and a description, by which an agent chooses the skill")
	}
	return s, nil
}

// Skills holds the skills of one trial, and records which were loaded. It is safe for concurrent use.
type Skills struct {
	All []Skill

	mu     sync.Mutex
	loaded []string
}

// Listing is for a system prompt. It is empty if there are no skills.
func (s *Skills) Listing() string {
	if len(s.All) == 0 {
		return ""
	}
	listing := "These skills hold instructions. When one fits the work, load it with load_skill before you start."
	for _, skill := range s.All {
		listing += fmt.Sprintf("\n- %s: %s", skill.Name, skill.Description)
	}
	return listing
}

// Load returns a file of a skill, by default its main one, and notes that the skill was loaded.
func (s *Skills) Load(name, file string) (string, error) {
	var known []string
	for _, skill := range s.All {
		if known = append(known, skill.Name); skill.Name != name {
			continue
		}
		file = path.Clean(cmp.Or(file, File))
		if skill.Files[file] == nil {
			files, _ := fs.Glob(skill.Files, path.Join(path.Dir(file), "*"))
			return "", errors.New(suggest.Unknown("file", file, files))
		}
		s.Note(name)
		return textfile.Decode(file, skill.Files[file].Data)
	}
	return "", errors.New(suggest.Unknown("skill", name, known))
}

// Note records that a skill was loaded.
func (s *Skills) Note(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.loaded, name) {
		s.loaded = append(s.loaded, name)
	}
}

// Loaded lists the skills that were loaded, in order.
func (s *Skills) Loaded() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.loaded)
}
