package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world/workspace"
)

// mostFileBytes bounds a file that is read or written.
const mostFileBytes = 10 << 20

// Syncer applies a workspace's pending migrations. An error is our failure.
type Syncer func(context.Context) (localdev.Report, error)

// WorkspaceKit returns the file tools, confined to dir, and apply_migrations.
func WorkspaceKit(dir *workspace.Dir, apply Syncer, limits Limits) *Kit {
	kit := &Kit{Instructions: "Paths are from the top of the workspace, which is a Supabase project.", ResultBytes: limits.ResultBytes}
	f := files{dir, kit}
	var one sync.Mutex // so that an edit or a migration sees whole files
	for _, t := range []struct {
		name string
		run  func(path string, args Args) (Reply, error)
	}{{ListFiles, f.list}, {ReadFile, f.read}, {WriteFile, f.write}, {EditFile, f.edit}, {DeleteFile, f.remove}} {
		kit.Add(t.name, func(_ context.Context, args Args) Reply {
			one.Lock()
			defer one.Unlock()
			var r Reply
			path, err := workspace.Clean(args["path"])
			if err == nil {
				r, err = t.run(path, args)
			}
			return orFileFailure(r, err)
		})
	}
	kit.Add(ApplyMigrations, func(ctx context.Context, _ Args) Reply {
		one.Lock()
		defer one.Unlock()
		return migrated(apply(ctx))
	})
	return kit
}

func orFileFailure(r Reply, err error) Reply {
	switch {
	case err == nil:
		return r
	case errors.Is(err, workspace.ErrOutside):
		return Failure(record.Blocked, err.Error())
	case workspace.IsMachines(err):
		return Failure(record.Broken, err.Error())
	}
	return Failure(record.Rejected, err.Error())
}

type files struct {
	dir *workspace.Dir
	kit *Kit
}

func (f files) list(path string, _ Args) (Reply, error) {
	var b strings.Builder
	err := workspace.Walk(f.dir.FS(), path, func(name string, info fs.FileInfo, err error) error {
		switch {
		case err != nil && name == path:
			return err
		case b.Len() > f.kit.ResultBytes-4*envelopeBytes:
			b.WriteString("There are more. Give a folder.\n")
			return fs.SkipAll
		case err != nil:
			fmt.Fprintf(&b, "%v\n", err)
		default:
			fmt.Fprintf(&b, "%s (%d bytes)\n", name, info.Size())
		}
		return nil
	})
	if b.Len() == 0 {
		b.WriteString("There are no files.")
	}
	return textReply("%s", b.String()), err
}

func (f files) text(path string) (string, error) {
	info, err := fs.Stat(f.dir.FS(), path)
	if err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: %w", path, workspace.ErrNotAFile)
	} else if err != nil {
		return "", workspace.Explain(err)
	}
	return textfile.Read(f.dir.FS(), path, path, mostFileBytes)
}

func (f files) read(path string, args Args) (Reply, error) {
	text, err := f.text(path)
	return f.kit.part(text, args["offset"]), err
}

func (f files) write(path string, args Args) (Reply, error) { return f.save(path, args["content"]) }

func (f files) save(path, text string) (Reply, error) {
	if len(text) > mostFileBytes {
		return Reply{}, fmt.Errorf("%s: a file can have at most %d bytes", path, mostFileBytes)
	}
	return textReply("Wrote %s (%d bytes).", path, len(text)), f.dir.Write(path, text)
}

func (f files) edit(path string, args Args) (Reply, error) {
	text, err := f.text(path)
	if err != nil {
		return Reply{}, err
	}
	if n := strings.Count(text, args["old_text"]); n != 1 {
		return Reply{}, fmt.Errorf("%s has old_text %d times, and must have it once", path, n)
	}
	return f.save(path, strings.Replace(text, args["old_text"], args["new_text"], 1))
}

func (f files) remove(path string, _ Args) (Reply, error) {
	return textReply("Deleted %s.", path), f.dir.Remove(path)
}

func migrated(r localdev.Report, err error) Reply {
	if err != nil {
		return Failure(record.Broken, "The database is not available: "+err.Error())
	}
	body := struct {
		OK      bool     `json:"ok"`
		Rebuilt bool     `json:"rebuilt,omitempty"`
		Applied []string `json:"applied"`
		Reason  string   `json:"reason,omitempty"`
		Notes   []string `json:"notes,omitempty"`
	}{OK: r.Failure == nil, Rebuilt: r.Rebuilt, Applied: append([]string{}, r.Applied...), Notes: r.Notes}
	if r.Failure == nil {
		return Reply{Body: body, Outcome: record.OK}
	}
	reply := Failure(record.Invalid, r.Failure.Error())
	body.Reason = reply.Reason
	reply.Body = body
	return reply
}
