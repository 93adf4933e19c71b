package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world/workspace"
)

// The files of a solution that are not laid over the workspace.
const (
	ExpectFile = "expect.yaml"
	ScriptFile = "script.yaml"
)

// Known is a solution of an eval folder, and what is predicted of it.
type Known struct {
	Name      string   `json:"-"`
	About     string   `json:"about"`
	Fails     []string `json:"fails"` // the checks that it does not pass
	Reference bool     `json:"reference"`

	Files  workspace.Files `json:"-"`
	Script *Solution       `json:"-"` // nil if it only has files

	Lines strict.Lines `json:"-"`
}

// Reference returns the solution that the reference agent plays, or nil.
func (e *Eval) Reference() *Known {
	if i := slices.IndexFunc(e.Solutions, func(k *Known) bool { return k.Reference }); i >= 0 {
		return e.Solutions[i]
	}
	return nil
}

func (r *folderReader) solutions(e *Eval) error {
	entries, err := fs.ReadDir(r.fsys, "solutions")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", r.place("solutions"), err)
	}
	var errs []error
	for _, entry := range entries {
		dir := path.Join("solutions", entry.Name())
		if info, err := fs.Stat(r.fsys, dir); err == nil && !info.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		k, err := r.solution(e, dir)
		if errs = append(errs, err); err == nil {
			e.Solutions = append(e.Solutions, k)
		}
	}
	return errors.Join(errs...)
}

func (r *folderReader) solution(e *Eval, dir string) (k *Known, err error) {
	k = &Known{Name: path.Base(dir)}
	if err := r.checkNames(r.fsys, dir, r.place(dir), ExpectFile); err != nil {
		return nil, err
	}
	if k.Files, err = r.tree(dir); err != nil {
		return nil, err
	}
	v := Validator{file: r.place(path.Join(dir, ExpectFile))}
	text, err := textfile.Read(k.Files, ExpectFile, v.file, int64(r.limits.SuiteBytes))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s, which lists under fails the checks that it does not pass", r.place(dir), ExpectFile)
	}
	if err == nil {
		err = strict.Decode(v.file, text, k)
	}
	if err == nil {
		delete(k.Files, ExpectFile)
		k.Script, err = e.ReadScript(k.Files, r.place(dir), r.limits)
		delete(k.Files, ScriptFile)
	}
	if err != nil {
		return nil, err
	}

	ids := []string{MigrationsCheck}
	if k.Reference && slices.Contains(k.Fails, MigrationsCheck) {
		v.Mistake(k.Lines.Of("fails"), "the reference solution must pass %s", MigrationsCheck)
	}
	for _, c := range e.Checks {
		// The reference agent passes checks such as page-read, which its files alone cannot.
		if ids = append(ids, c.ID); k.Reference && slices.Contains(k.Fails, c.ID) && !c.Advisory && !c.NeedsAgent {
			v.Mistake(k.Lines.Of("fails"), "the reference solution must pass %s", c.ID)
		}
	}
	v.OneOf(k.Lines.Of("fails"), "check", ids, k.Fails...)
	if other := e.Reference(); k.Reference && other != nil {
		v.Mistake(k.Lines.Of("reference"), "%s is already the reference", other.Name)
	}
	return k, v.result()
}

// ReadScript reads the tool calls of a solution in files, or returns nil if it has none.
// Where the agent has no workspace, each .sql file is a call too, made before those of the script.
func (e *Eval) ReadScript(files workspace.Files, shown string, limits Limits) (*Solution, error) {
	entries, _ := fs.ReadDir(files, ".")
	// Other names, such as scripts.json, can be a workspace's own files.
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return e.Local != nil && !isYAML(entry.Name()) })
	if err := checkEntries(files, ".", shown, entries, ScriptFile); err != nil {
		return nil, err
	}
	script := &Solution{}
	if files[ScriptFile] != nil {
		v := Validator{file: filepath.Join(shown, ScriptFile), Eval: e}
		text, err := textfile.Decode(v.file, files[ScriptFile].Data)
		if err == nil {
			err = strict.Decode(v.file, text, script)
		}
		if err != nil {
			return nil, err
		}
		script.Answer = cmp.Or(script.Answer, "Done.")
		if v.solution(script); v.errs != nil {
			return nil, v.result()
		}
	} else if e.Local != nil {
		return nil, nil
	}
	var calls []Call
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if e.Local != nil || !strings.EqualFold(path.Ext(name), ".sql") {
			continue
		}
		sql, err := textfile.Read(files, name, filepath.Join(shown, name), int64(limits.SuiteBytes))
		if err != nil {
			return nil, err
		}
		call := Call{
			Tool: tools.ApplyMigration, Args: map[string]any{"name": strings.TrimSuffix(path.Base(name), path.Ext(name)), "query": sql},
		}
		if !e.AsOwner {
			call = Call{Tool: tools.ExecuteSQL, Args: map[string]any{"query": sql}}
		}
		calls, script.Answer = append(calls, call), cmp.Or(script.Answer, "Done.")
	}
	script.Calls, script.FromFiles = append(calls, script.Calls...), len(calls)
	return script, nil
}
