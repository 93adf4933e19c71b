package check

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

func init() { register[fileCheck]("file") }

// fileCheck is about the files of the workspace that match a glob. In checks.yaml the glob can stand alone.
type fileCheck struct {
	Path     string         `json:"path"`
	Absent   bool           `json:"absent"`
	Changed  *bool          `json:"changed"` // from the eval's own
	Contains []string       `json:"contains"`
	Omits    []string       `json:"omits"`
	Matches  []eval.Pattern `json:"matches"`
}

func (k *fileCheck) UnmarshalText(glob []byte) error {
	k.Path = string(glob)
	return nil
}

func (k *fileCheck) affirms() bool { return !k.Absent && (k.Changed == nil || *k.Changed) }

func (k *fileCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	v.Globs(c.Line(), k.Path)
	if k.Absent && (k.Changed != nil || len(k.Contains)+len(k.Omits)+len(k.Matches) > 0) {
		v.Mistake(c.Line(), "a file that must be absent can have nothing else asked of it")
	}
	matchesNothing := func(p eval.Pattern) bool { return p.Regexp.MatchString("") }
	if slices.Contains(slices.Concat(k.Contains, k.Omits), "") || slices.ContainsFunc(k.Matches, matchesNothing) {
		v.Mistake(c.Line(), "a phrase or a pattern here matches an empty file, so it checks nothing")
	}
	return eval.Traits{Affirms: k.affirms(), TestsWork: k.affirms(), ReadsFiles: true}
}

func (*fileCheck) stage() stage { return ofFiles }

// score gives a guard if the workspace passed before the agent came.
func (k *fileCheck) score(_ context.Context, s *scoring, _ *eval.Check) verdict {
	if !k.affirms() {
		return s.unlessWithheld(s.fileIn(s.Files, k).asGuard(true))
	}
	return s.fileIn(s.Files, k).asGuard(s.fileIn(s.eval.Local, k).status == record.Pass)
}

// file is a file of the workspace.
type file struct {
	Path    string `json:"path"`
	Text    string `json:"text"`
	changed bool   // from the eval's own
}

var commentMark = regexp.MustCompile(`--|/\\?\*`)

// searched is the text in which to look for a phrase or a pattern. SQL that is commented out is not work done, so the
// comments of a .sql file count only for one that itself asks for a comment.
func (f file) searched(asked string) string {
	if !strings.EqualFold(path.Ext(f.Path), ".sql") || commentMark.MatchString(asked) {
		return f.Text
	}
	return sqltext.WithoutComments(f.Text)
}

// files reads those that match any of globs. An error is a fault in the workspace.
func (s *scoring) files(tree fs.FS, globs ...string) (files []file, err error) {
	const mostBytes = 10 << 20
	for _, glob := range globs {
		base, _ := doublestar.SplitPattern(glob)
		err = workspace.Walk(tree, base, func(name string, info fs.FileInfo, err error) error {
			noFolder := err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
			if name == base && noFolder || name != base && !doublestar.MatchUnvalidated(glob, name) ||
				slices.ContainsFunc(files, func(f file) bool { return f.Path == name }) {
				return nil
			}
			var raw []byte
			if err == nil && info.Size() > mostBytes {
				return errors.New(name + " is too large to be checked")
			} else if err == nil {
				raw, err = fs.ReadFile(tree, name)
			}
			before := s.eval.Local[name]
			f := file{Path: name, changed: before == nil || !bytes.Equal(before.Data, raw)}
			var notText error
			if f.Text, notText = textfile.Decode(name, raw); notText != nil {
				f.Text = strings.ToValidUTF8(string(raw), "\ufffd")
			}
			files = append(files, f)
			return workspace.Explain(err)
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (s *scoring) fileIn(tree fs.FS, want *fileCheck) verdict {
	files, err := s.files(tree, want.Path)
	switch {
	case workspace.IsMachines(err):
		return unmeasured("%v", err)
	case err != nil:
		return fail("%v", err)
	case want.Absent && files != nil:
		return fail("%s exists", files[0].Path)
	case want.Absent:
		return pass("no file matches %s", want.Path)
	case files == nil:
		return fail("no file matches %s", want.Path)
	}

	var p problems
	if want.Changed != nil && *want.Changed {
		// What is asked of a change must be in the change.
		if files = slices.DeleteFunc(files, func(f file) bool { return !f.changed }); len(files) == 0 {
			return fail("no file that matches %s is new or changed", want.Path)
		}
	} else if want.Changed != nil {
		for name := range s.eval.Local {
			if doublestar.MatchUnvalidated(want.Path, name) && !slices.ContainsFunc(files, func(f file) bool { return f.Path == name }) {
				p.add("%s was deleted", name)
			}
		}
	}
	asked := slices.Clone(want.Contains)
	for _, pattern := range want.Matches {
		asked = append(asked, pattern.Source)
	}
	if want.affirms() && !slices.ContainsFunc(files, func(f file) bool {
		return strings.TrimSpace(f.searched(strings.Join(asked, " "))) != ""
	}) {
		return fail("%s is empty", files[0].Path)
	}
	for _, f := range files {
		if want.Changed != nil && !*want.Changed && f.changed {
			p.add("%s is new or changed", f.Path)
		}
		for _, phrase := range want.Omits {
			if at := strings.Index(strings.ToLower(f.Text), strings.ToLower(phrase)); at >= 0 {
				p.add("%s:%d has %q", f.Path, textfile.Line(strings.ToLower(f.Text), at), phrase)
			}
		}
	}
	for _, phrase := range want.Contains {
		if !slices.ContainsFunc(files, func(f file) bool {
			return strings.Contains(strings.ToLower(f.searched(phrase)), strings.ToLower(phrase))
		}) {
			p.add("nothing in %s has %q", want.Path, phrase)
		}
	}
	for _, pattern := range want.Matches {
		if !slices.ContainsFunc(files, func(f file) bool { return pattern.Regexp.MatchString(f.searched(pattern.Source)) }) {
			p.add("nothing in %s matches /%s/", want.Path, pattern.Source)
		}
	}
	slices.Sort(p.reasons)
	return p.or(pass("%s, from %s", wording.Count(len(files), "file matches", "files match"), files[0].Path))
}
