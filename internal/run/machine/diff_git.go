package machine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing/fstest"
)

// git runs a command that only reads, in the current folder or in dir.
func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, errors.New(cmp.Or(string(bytes.TrimSpace(exit.Stderr)), exit.String()))
	}
	return out, err
}

func gitLine(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := git(ctx, dir, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// revision is the files of a commit. Each is read from the repository when it is opened, and nothing is written anywhere.
type revision struct {
	files      fstest.MapFS // a file's Sys is its blob, until that has been read
	submodules []string
	read       func(id string) ([]byte, error)
}

type blob struct {
	id   string
	file *fstest.MapFile
}

func openRevision(ctx context.Context, top, commit string) (*revision, error) {
	list, err := git(ctx, top, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	r := &revision{files: fstest.MapFS{}, read: func(id string) ([]byte, error) { return git(ctx, top, "cat-file", "blob", id) }}
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(list), "\x00"), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields, file := strings.Fields(about), &fstest.MapFile{}
		switch {
		case len(fields) != 3:
			continue
		case fields[1] == "commit":
			r.submodules = append(r.submodules, name)
			continue
		case fields[0] == "120000":
			file.Mode = fs.ModeSymlink
			if file.Data, err = r.read(fields[2]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		default:
			file.Sys = &blob{fields[2], file}
		}
		r.files[name] = file
	}
	return r, nil
}

// Open implements fs.FS.
func (r *revision) Open(name string) (fs.File, error) {
	info, err := r.files.Stat(name)
	if err != nil {
		return nil, err
	}
	if b, unread := info.Sys().(*blob); unread {
		if b.file.Data, err = r.read(b.id); err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
		b.file.Sys = nil
	}
	return r.files.Open(name)
}

// Stat implements fs.StatFS, so that looking for a file does not read it.
func (r *revision) Stat(name string) (fs.FileInfo, error) { return r.files.Stat(name) }
