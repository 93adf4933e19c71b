package eval

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/plain/tenancy"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// The files of an eval folder.
const (
	PromptFile = "PROMPT.md"
	ChecksFile = "checks.yaml"
	remoteFile = "remote/project.sql"
)

// frontMatter is that of PROMPT.md. Its keys follow github.com/supabase/evals.
type frontMatter struct {
	Stage        string                  `json:"stage"`
	Suite        string                  `json:"suite"`
	Interface    string                  `json:"interface"`
	Services     *[]string               `json:"services"` // nil for all
	Skills       *[]string               `json:"skills"`
	Motivation   string                  `json:"motivation"`
	User         strict.Optional[string] `json:"actingUser"` // without it, the agent acts as postgres
	Followups    []string                `json:"followups"`
	Page         string                  `json:"page"`
	ScoreProject *bool                   `json:"scoreProject"`
	Hosted       bool                    `json:"hostedProject"`
	Linked       *bool                   `json:"linked"` // whether the workspace starts linked to the hosted project

	// Plain says that the eval's own project is on plain PostgreSQL, as in pgtrial.yaml.
	Plain *tenancy.Stated `json:"plain"`

	// These are accepted, and change nothing here.
	Product        []string `json:"product"`
	Topic          []string `json:"topic"`
	CLIVersion     string   `json:"cliVersion"`
	ProjectRunning bool     `json:"projectRunning"`
	SkipCLIInstall bool     `json:"skipCliInstall"`

	Lines strict.Lines `json:"-"`
}

var (
	servedServices = []string{"gotrue", "kong", "postgrest"}
	// lazyServices start at their first request, whether or not an eval lists them.
	lazyServices  = []string{"edge-runtime", "storage-api"}
	otherServices = strings.Fields("imgproxy logflare mailpit postgres-meta realtime studio supavisor vector")
)

// folderReader reads one eval folder.
type folderReader struct {
	*loader
	fsys  fs.FS
	shown string
	front frontMatter
	seen  workspace.Files // all that the eval's content depends on
}

func (l *loader) evalFolder(fsys fs.FS, dir, shown string) ([]*Eval, error) {
	sub, err := fs.Sub(fsys, dir)
	abs, absErr := filepath.Abs(shown)
	if err = cmp.Or(err, absErr); err != nil {
		return nil, err
	}
	r := &folderReader{loader: l, fsys: sub, shown: shown, seen: workspace.Files{}}
	e := &Eval{ID: filepath.Base(abs), File: r.place(PromptFile), Folder: true, Writes: true}
	for _, step := range []func(*Eval) error{r.names, r.prompt, r.start, r.logs, r.pages, r.checks, r.solutions, r.upgradeFirstInit} {
		if err := step(e); err != nil {
			return nil, err
		}
	}
	e.filesHash = workspace.Hash(r.seen)
	return []*Eval{e}, nil
}

func (r *folderReader) place(name string) string { return filepath.Join(r.shown, name) }

func (r *folderReader) text(name string) (string, error) {
	text, err := textfile.Read(r.fsys, name, r.place(name), int64(r.limits.SuiteBytes))
	r.seen[name] = workspace.NewFile(text)
	return text, err
}

// tree reads a folder, with no link that leads out of it. It is nil if there is none.
func (r *folderReader) tree(dir string) (workspace.Files, error) {
	if _, err := fs.Stat(r.fsys, dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	fsys, err := fs.Sub(r.fsys, dir)
	if r.onDisk {
		var root *os.Root
		if root, err = os.OpenRoot(r.place(dir)); err == nil {
			defer root.Close()
			fsys = root.FS()
		}
	}
	var files workspace.Files
	if err == nil {
		files, err = workspace.Load(fsys, int64(r.limits.SuiteBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.place(dir), err)
	}
	return files, nil
}

func (r *folderReader) names(*Eval) error {
	remote := path.Dir(remoteFile)
	return errors.Join(
		r.checkNames(r.fsys, ".", r.shown, PromptFile, ChecksFile, logsFile, "local", remote, "pages", "solutions"),
		r.checkNames(r.fsys, remote, r.place(remote), path.Base(remoteFile)),
	)
}

func (r *folderReader) prompt(e *Eval) error {
	text, err := r.text(PromptFile)
	if err != nil {
		return err
	}
	source, body, err := strict.FrontMatter(e.File, text)
	front := &r.front
	if err == nil {
		err = strict.Decode(e.File, source, front)
	}
	if err != nil {
		return err
	}
	if front.Lines == nil {
		front.Lines = strict.Lines{"": 1}
	}
	e.Suite, e.Category, e.Motivation, e.Lines = front.Suite, front.Stage, strings.TrimSpace(front.Motivation), front.Lines
	e.User, e.AsOwner = actingUser(front.User.Value), !front.User.Given
	e.Skills, e.Services = front.Skills, *cmp.Or(front.Services, &servedServices)
	e.ScoreProject = front.ScoreProject != nil && *front.ScoreProject
	if e.Prompt = strings.TrimSpace(body); len(front.Followups) > 0 {
		e.Turns = append([]string{e.Prompt}, trimmed(front.Followups)...)
	}

	v, at := Validator{file: e.File}, front.Lines.Of
	if !goodID(e.ID) {
		v.Mistake(1, "the folder's name is the eval's id, and can have no comma")
	}
	if err := front.Plain.Validate(); err != nil {
		v.Mistake(at("plain"), "%v", err)
	}
	if e.Prompt == "" {
		v.Mistake(textfile.Line(text, len(text)-1), "there is no prompt after the front matter")
	}
	if slices.Contains(e.Followups(), "") {
		v.Mistake(at("followups"), "followups has a blank message")
	}
	if !slices.Contains([]string{"", "cli", "mcp"}, front.Interface) {
		v.Mistake(at("interface"), "interface is cli or mcp, not %q", front.Interface)
	}
	if front.Linked != nil && !front.Hosted {
		v.Mistake(at("linked"), "linked needs hostedProject: true")
	}
	for _, name := range e.Services {
		served := slices.Concat(servedServices, lazyServices)
		if slices.Contains(otherServices, name) {
			v.Mistake(at("services"), "the service %s is not served here; %s are", name, strings.Join(served, ", "))
		} else {
			v.OneOf(at("services"), "service", served, name)
		}
	}
	return v.result()
}

func (r *folderReader) start(e *Eval) (err error) {
	if e.Local, err = r.tree("local"); err != nil {
		return err
	}
	for name, file := range e.Local {
		r.seen["local/"+name] = file
	}
	if e.Local == nil && (r.front.Interface == "cli" || e.ScoreProject) {
		e.Local = workspace.Files{}
	}
	_, missing := fs.Stat(r.fsys, path.Dir(remoteFile))
	switch {
	case r.front.Hosted && e.Local != nil:
		return r.hosted(e)
	case e.Local != nil && missing == nil:
		return strict.Errorf(e.File, e.Lines.Of("interface"),
			"an eval gives the agent a workspace (local/, or interface: cli) or a database (%s), not both, "+
				"unless it has hostedProject: true", remoteFile)
	case len(e.Local) > 0 && e.ScoreProject:
		return strict.Errorf(e.File, e.Lines.Of("scoreProject"),
			"scoreProject scores your project as it stands, so the eval can have no local/")
	case e.Local != nil && !e.AsOwner:
		return strict.Errorf(e.File, e.Lines.Of("actingUser"),
			"actingUser is for an eval whose agent has database tools, and this one's has a workspace")
	case e.Local != nil:
		if e.Project, err = localdev.ReadLike(&project.Project{Plain: r.front.Plain}, e.Local); err != nil {
			return fmt.Errorf("%s: %w", r.place("local"), err)
		}
		if e.Project.Name = r.place("local/" + localdev.Folder); e.Project.Plain != nil {
			e.Project.Name = r.place(path.Join("local", "migrations"))
		}
	case missing == nil:
		text, err := r.text(remoteFile)
		if err != nil {
			return err
		}
		if e.Project, err = project.Read(workspace.Files{}, localdev.Folder, r.place(remoteFile)); err != nil {
			return err
		}
		e.Project.Migrations = []sqltext.File{{Shown: r.place(remoteFile), Path: remoteFile, Text: text}}
		e.Project.Plain = r.front.Plain
	case r.front.Plain != nil:
		return strict.Errorf(e.File, e.Lines.Of("plain"), "plain describes the eval's own project, so it needs local/ or %s", remoteFile)
	}
	return nil
}

func (r *folderReader) pages(e *Eval) error {
	files, err := r.tree("pages")
	if err != nil {
		return err
	}
	maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool {
		return strings.HasPrefix(path.Base(name), ".") || strings.EqualFold(name, "README.md")
	})
	v, at := Validator{file: e.File}, e.Lines.Of("page")
	inPrompt := slices.Compact(page.Addresses(e.Prompt))
	if e.PageURL = strings.TrimSpace(r.front.Page); e.PageURL == "" && len(files) > 0 {
		if len(inPrompt) != 1 {
			return strict.Errorf(e.File, at,
				"pages/ holds versions of a page, and the prompt has %d URLs; give the one that is meant as page in the front matter",
				len(inPrompt))
		}
		e.PageURL = inPrompt[0]
	}
	switch {
	case e.PageURL == "":
	case !slices.ContainsFunc(inPrompt, func(address string) bool { return page.Same(address, e.PageURL) }):
		v.Mistake(at, "the prompt does not have the page's URL, %s", e.PageURL)
	case page.Without(e.Prompt, e.PageURL) == "":
		v.Mistake(at, "the page's URL needs a sentence of its own: --page none takes that sentence out, and here no prompt would be left")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		version := page.Version{URL: e.PageURL, Name: strings.TrimSuffix(name, path.Ext(name))}
		if version.Text, err = r.text("pages/" + name); err != nil {
			return err
		}
		if _, taken := e.Pinned(version.Name); taken == nil || strings.TrimSpace(version.Text) == "" {
			return strict.Errorf(r.place("pages/"+name), 1,
				"a pinned page needs some text, and a name of its own that is not %s or %s", page.Live, page.None)
		}
		e.Pages = append(e.Pages, version)
	}
	return v.result()
}

func (r *folderReader) checks(e *Eval) error {
	text, err := r.text(ChecksFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; docs/writing-evals.md shows one", r.shown, ChecksFile)
	} else if err != nil {
		return err
	}
	for name, file := range e.Local {
		if len(file.Data) > 0 && bytes.Equal(file.Data, []byte(text)) {
			return fmt.Errorf("%s: it is a copy of %s, which the agent must not see", r.place("local/"+name), ChecksFile)
		}
	}
	e.ChecksPath = r.place(ChecksFile)
	return parseChecks(e, text, r.limits)
}
