package eval

import (
	"fmt"
	"path"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// hosted reads the start of an eval that has both a workspace and a hosted project. remote/ is laid out as a supabase folder,
// and its project.sql runs last. Without remote/, the workspace's project has been deployed.
func (r *folderReader) hosted(e *Eval) (err error) {
	if e.Hosted = true; e.ScoreProject || !e.AsOwner {
		return strict.Errorf(e.File, e.Lines.Of("hostedProject"), "hostedProject cannot go with scoreProject or actingUser")
	}
	if r.front.Linked == nil || *r.front.Linked {
		e.Local[path.Join(localdev.Folder, project.LinkFile)] = workspace.NewFile(project.Ref)
	}
	if e.Project, err = localdev.Read(e.Local); err != nil {
		return fmt.Errorf("%s: %w", r.place("local"), err)
	}
	e.Project.Name, e.Project.Edge.Secrets = r.place("local/"+localdev.Folder), nil // functions/.env is for the local stack alone

	dir, last := path.Split(remoteFile)
	files, err := r.tree(path.Clean(dir))
	if files == nil {
		return err
	}
	for name, file := range files {
		r.seen[dir+name] = file
	}
	hasLast := files[last] != nil
	delete(files, last)
	if e.Project, err = project.Read(files, ".", r.place(dir)); err != nil || !hasLast {
		return err
	}
	text, err := r.text(remoteFile)
	e.Project.Seeds = append(e.Project.Seeds, sqltext.File{Shown: r.place(remoteFile), Path: remoteFile, Text: text})
	return err
}
