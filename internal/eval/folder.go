package eval

import (
	"bytes"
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

	"pgtrial/internal/access/spec"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/eval/page"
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

// Folder is what an eval folder holds besides its prompt.
type Folder struct {
	Front Front
	// Local is the agent's workspace at the start, or nil if it gets tools instead.
	Local workspace.Files
	// Start is what the database holds at the start, or nil for the run's own project.
	Start *project.Project

	PageURL string // empty if the prompt points at no page
	Pages   []page.Version

	ChecksPath  string
	Personas    []spec.Persona
	SignUp      map[string]any // the user_metadata that the application gives every new user
	NoTokenHook bool           // personas sign in without that of config.toml
	Markers     []*spec.Marker // each after those that it refers to
	Checks      []*Check
	Solutions   []*Known

	Acknowledged []Acknowledgement

	Project OwnProject // set only if Front.ScoreProject is

	hash string
}

// Front is the front matter of PROMPT.md. Its keys follow github.com/supabase/evals.
type Front struct {
	Environment string    `json:"stage"`
	Suite       string    `json:"suite"`
	Product     []string  `json:"product"`
	Topic       []string  `json:"topic"`
	Interface   string    `json:"interface"`
	Services    *[]string `json:"services"` // nil for all
	Skills      *[]string `json:"skills"`   // those of an experiment's that the agent gets; nil for all
	Motivation  string    `json:"motivation"`
	User        string    `json:"actingUser"`
	Page        string    `json:"page"`
	// ScoreProject is for an eval that asks no agent, and scores the user's project as it stands.
	ScoreProject bool `json:"scoreProject"`

	// These speak of Docker and the Supabase CLI, and change nothing here.
	CLIVersion     string `json:"cliVersion"`
	ProjectRunning bool   `json:"projectRunning"`
	SkipCLIInstall bool   `json:"skipCliInstall"`
	Hosted         bool   `json:"hostedProject"`

	Lines strict.Lines `json:"-"`
}

var (
	servedServices = []string{"gotrue", "kong", "postgrest"}
	otherServices  = strings.Fields("edge-runtime imgproxy logflare mailpit postgres-meta realtime storage-api studio supavisor vector")
)

// Services lists what the eval runs besides PostgreSQL.
func (f *Folder) Services() []string {
	if f.Front.Services == nil {
		return servedServices
	}
	return *f.Front.Services
}

// AsUser reports whether the agent's tools act as a user or a visitor, and not as postgres.
func (f *Folder) AsUser() bool { return f.Front.Lines.Has("actingUser") }

// Tools lists the tools that the eval's agent has.
func (f *Folder) Tools() []string {
	names := []string{tools.ListFiles, tools.ReadFile, tools.WriteFile, tools.EditFile, tools.DeleteFile, tools.ApplyMigrations}
	if f.Local == nil {
		if names = append(tools.Names(), tools.ExecuteSQL); !f.AsUser() {
			names = append(names, tools.ApplyMigration)
		}
	}
	if f.Local != nil || f.PageURL != "" {
		names = append(names, tools.FetchPage)
	}
	return append(names, tools.LoadSkill)
}

// Pinned returns the named version of the page, or with "" the first. For page.Live it has no text.
func (f *Folder) Pinned(name string) (page.Version, error) {
	known := []string{page.Live, page.None}
	for _, v := range f.Pages {
		if known = append(known, v.Name); name == "" || name == v.Name {
			return v, nil
		}
	}
	switch name {
	case page.Live, page.None:
		return page.Version{URL: f.PageURL, Name: name}, nil
	case "":
		return page.Version{}, errors.New("it has no pinned page in pages/; give --page live, or --page none")
	}
	return page.Version{}, fmt.Errorf("%s Its pages are %s", suggest.Unknown("page", name, known), strings.Join(known, ", "))
}

// folderReader reads one eval folder.
type folderReader struct {
	*loader
	fsys  fs.FS
	shown string
	seen  workspace.Files // all that the eval's content depends on
}

func (l *loader) evalFolder(fsys fs.FS, dir, shown string) {
	if l.again(shown) {
		return
	}
	sub, err := fs.Sub(fsys, dir)
	var e *Eval
	if err == nil {
		e, err = (&folderReader{loader: l, fsys: sub, shown: shown, seen: workspace.Files{}}).eval()
	}
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	if parent := path.Dir(dir); e.Suite == "" && parent != "." {
		e.Suite = path.Base(parent)
	}
	l.evals = append(l.evals, e)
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

func (r *folderReader) eval() (*Eval, error) {
	abs, err := filepath.Abs(r.shown)
	if err != nil {
		return nil, err
	}
	e := &Eval{ID: filepath.Base(abs), File: r.place(PromptFile), Folder: &Folder{}}
	for _, step := range []func(*Eval) error{r.names, r.prompt, r.start, r.pages, r.checks, r.solutions, r.upgradeFirstInit} {
		if err := step(e); err != nil {
			return nil, err
		}
	}
	e.Folder.hash = workspace.Hash(r.seen)
	return e, nil
}

func (r *folderReader) names(*Eval) error {
	remote := path.Dir(remoteFile)
	return errors.Join(
		r.checkNames(r.fsys, ".", r.shown, PromptFile, ChecksFile, "local", remote, "pages", "solutions"),
		r.checkNames(r.fsys, remote, r.place(remote), path.Base(remoteFile)),
	)
}

func (r *folderReader) prompt(e *Eval) error {
	text, err := r.text(PromptFile)
	if err != nil {
		return err
	}
	source, body, err := strict.FrontMatter(e.File, text)
	front := &e.Folder.Front
	if err == nil {
		err = strict.Decode(e.File, source, front)
	}
	if err != nil {
		return err
	}
	if front.Lines == nil {
		front.Lines = strict.Lines{"": 1}
	}
	e.Prompt, e.Suite, e.Category, e.Motivation, e.Lines = strings.TrimSpace(body), front.Suite, front.Environment, strings.TrimSpace(front.Motivation), front.Lines
	if email := strings.TrimSpace(front.User); email != "" && !strings.EqualFold(email, SignedOut) {
		e.User = &email
	}

	v, at := validator{file: e.File}, front.Lines.Of
	if !goodID(e.ID) {
		v.mistake(1, "the folder's name is the eval's id, and can have no comma")
	}
	if e.Prompt == "" {
		v.mistake(textfile.Line(text, len(text)-1), "there is no prompt after the front matter")
	}
	if !slices.Contains([]string{"", "cli", "mcp"}, front.Interface) {
		v.mistake(at("interface"), "interface is cli or mcp, not %q", front.Interface)
	}
	if front.Hosted {
		v.mistake(at("hostedProject"), "there is no hosted project here, so this eval cannot be run")
	}
	for _, name := range e.Folder.Services() {
		if slices.Contains(otherServices, name) {
			v.mistake(at("services"), "the service %s is not served here; %s are", name, strings.Join(servedServices, ", "))
		} else if !slices.Contains(servedServices, name) {
			v.mistake(at("services"), "%s", suggest.Unknown("service", name, servedServices))
		}
	}
	return v.result()
}

func (r *folderReader) start(e *Eval) (err error) {
	f := e.Folder
	if f.Local, err = r.tree("local"); err != nil {
		return err
	}
	for name, file := range f.Local {
		r.seen["local/"+name] = file
	}
	if f.Local == nil && (f.Front.Interface == "cli" || f.Front.ScoreProject) {
		f.Local = workspace.Files{}
	}
	_, missing := fs.Stat(r.fsys, path.Dir(remoteFile))
	switch {
	case f.Local != nil && missing == nil:
		return strict.Errorf(e.File, f.Front.Lines.Of("interface"), "an eval gives the agent a workspace (local/, or interface: cli) or a database (%s), not both", remoteFile)
	case len(f.Local) > 0 && f.Front.ScoreProject:
		return strict.Errorf(e.File, f.Front.Lines.Of("scoreProject"), "scoreProject scores your project as it stands, so the eval can have no local/")
	case f.Local != nil && f.AsUser():
		return strict.Errorf(e.File, f.Front.Lines.Of("actingUser"), "actingUser is for an eval whose agent has database tools, and this one's has a workspace")
	case f.Local != nil:
		if f.Start, err = localdev.Read(f.Local); err != nil {
			return fmt.Errorf("%s: %w", r.place("local"), err)
		}
		f.Start.Name = r.place("local/" + localdev.Folder)
	case missing == nil:
		text, err := r.text(remoteFile)
		if err != nil {
			return err
		}
		if f.Start, err = project.Read(workspace.Files{}, localdev.Folder, r.place(remoteFile)); err != nil {
			return err
		}
		f.Start.Migrations = []sqltext.File{{Shown: r.place(remoteFile), Path: remoteFile, Text: text}}
	}
	return nil
}

func (r *folderReader) pages(e *Eval) error {
	f := e.Folder
	files, err := r.tree("pages")
	if err != nil {
		return err
	}
	maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool {
		return strings.HasPrefix(path.Base(name), ".") || strings.EqualFold(name, "README.md")
	})
	v, at := validator{file: e.File}, f.Front.Lines.Of("page")
	inPrompt := slices.Compact(page.Addresses(e.Prompt))
	if f.PageURL = strings.TrimSpace(f.Front.Page); f.PageURL == "" && len(files) > 0 {
		if len(inPrompt) != 1 {
			return strict.Errorf(e.File, at, "pages/ holds versions of a page, and the prompt has %d URLs; give the one that is meant as page in the front matter", len(inPrompt))
		}
		f.PageURL = inPrompt[0]
	}
	switch {
	case f.PageURL == "":
	case !slices.ContainsFunc(inPrompt, func(address string) bool { return page.Same(address, f.PageURL) }):
		v.mistake(at, "the prompt does not have the page's URL, %s", f.PageURL)
	case page.Without(e.Prompt, f.PageURL) == "":
		v.mistake(at, "the page's URL needs a sentence of its own: --page none takes that sentence out, and here no prompt would be left")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		version := page.Version{URL: f.PageURL, Name: strings.TrimSuffix(name, path.Ext(name))}
		if version.Text, err = r.text("pages/" + name); err != nil {
			return err
		}
		if _, taken := f.Pinned(version.Name); taken == nil || strings.TrimSpace(version.Text) == "" {
			return strict.Errorf(r.place("pages/"+name), 1, "a pinned page needs some text, and a name of its own that is not %s or %s", page.Live, page.None)
		}
		f.Pages = append(f.Pages, version)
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
	for name, file := range e.Folder.Local {
		if len(file.Data) > 0 && bytes.Equal(file.Data, []byte(text)) {
			return fmt.Errorf("%s: it is a copy of %s, which the agent must not see", r.place("local/"+name), ChecksFile)
		}
	}
	e.Folder.ChecksPath = r.place(ChecksFile)
	return parseChecks(e, text, r.limits)
}
