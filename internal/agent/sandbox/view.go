package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/scratch"
)

// View confines a command of the user's, such as an exec: agent. The command sees the whole machine except for
// a few files. Unlike in a Box, it keeps the user's folders, identity, network and process ids.
//
// The command has its own user namespace. The kernel therefore denies it the files, memory and
// environment of every process outside, even through /proc.
type View struct {
	Bubblewrap string
	Hide       []string          // files and folders that appear empty
	ReadOnly   []string          // folders
	Show       []string          // folders that stay as they are, even within a hidden one
	Replace    map[string]string // the text that each of these files appears to have
	Followed   Followed          // those of Hide and Replace that may have been moved
	Network    *Network          // optional; it takes the place of the user's
	Started    func(pid int)     // optional; told of the process that all the others descend from
}

// Run is process.Run for cmd, within the view.
func (v View) Run(ctx context.Context, cmd *exec.Cmd) (exit int, err error) {
	if cmd.Err != nil {
		return -1, cmd.Err
	}
	dir, release, err := scratch.Private()
	if err != nil {
		return -1, err
	}
	defer release() //nolint:errcheck // the watchdog removes what is left
	args := []string{"bwrap", "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"}
	if v.Network != nil {
		v, args = v.Network.enclose(v, cmd), append(args, "--unshare-net")
	}
	mounts, err := v.mounts(dir)
	if err != nil {
		return -1, err
	}
	if args = append(args, mounts...); os.Geteuid() == 0 {
		// Root keeps its rights over other users' files, and loses the right to unmount.
		fd := 3 + len(cmd.ExtraFiles)
		args = append(args, "--cap-add", "ALL", "--cap-drop", "CAP_SYS_ADMIN",
			"--info-fd", strconv.Itoa(fd), "--userns-block-fd", strconv.Itoa(fd+1))
		ended, err := mapAllUsers(cmd)
		if err != nil {
			return -1, err
		}
		defer ended()
	}
	cmd.Path, cmd.Args = v.Bubblewrap, slices.Concat(args, []string{"--", cmd.Path}, cmd.Args[1:])
	if v.Started == nil {
		return process.Run(ctx, cmd)
	}
	return process.RunWithPID(ctx, cmd, v.Started)
}

// mounts returns bubblewrap's arguments for the view. It keeps the files that stand in for others in dir.
func (v View) mounts(dir string) (args []string, err error) {
	var mounts []mount
	add := func(option, from, at string) {
		mounts = append(mounts, mount{at, slices.DeleteFunc([]string{option, from, at}, func(arg string) bool { return arg == "" })})
	}
	empty := filepath.Join(dir, "empty")
	err = os.WriteFile(empty, nil, 0o600)
	hidden, shown := fewerMounts(existing(slices.Concat(v.Followed.places(v.Hide...), disks(), []string{filepath.Dir(dir)})))
	for _, path := range hidden {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			add("--tmpfs", "", path)
		} else if err == nil {
			add("--ro-bind", empty, path)
		}
	}
	for _, path := range existing(v.ReadOnly) {
		add("--ro-bind", path, path)
	}
	for _, path := range append(shown, existing(v.Show)...) {
		add("--bind", path, path)
	}
	for name, text := range v.Replace {
		for _, path := range existing(v.Followed.places(name)) {
			stand := filepath.Join(dir, strconv.Itoa(len(mounts)))
			err = errors.Join(err, os.WriteFile(stand, []byte(text), 0o600))
			add("--bind", stand, path)
		}
	}
	return mountArguments(mounts), err
}

// existing resolves paths, without duplicates. It leaves out any that is missing (bubblewrap would create it),
// lies within another of them, or contains the current folder.
func existing(paths []string) (found []string) {
	here, _ := Resolve(".")
	places := map[string]bool{}
	for _, path := range paths {
		if place, err := Resolve(path); err == nil && path != "" && !Within(here, place) {
			places[place] = true
		}
	}
	for place := range places {
		above := filepath.Dir(place)
		for above != "/" && !places[above] {
			above = filepath.Dir(above)
		}
		if above == "/" {
			found = append(found, place)
		}
	}
	slices.Sort(found)
	return found
}

// fewerMounts reduces the number of mounts, because each slows the next. If hundreds of one folder's entries
// are hidden, as in a folder of old reports, it hides the whole folder and shows the other entries again.
func fewerMounts(paths []string) (hidden, shown []string) {
	const crowd = 300
	here, _ := Resolve(".")
	byFolder := map[string][]string{}
	for _, path := range paths {
		byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
	}
	for folder, within := range byFolder {
		if len(within) < crowd || Within(here, folder) {
			hidden = append(hidden, within...)
			continue
		}
		hidden = append(hidden, folder)
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if _, isHidden := slices.BinarySearch(within, path); !isHidden && entry.Type() != fs.ModeSymlink {
				shown = append(shown, path)
			}
		}
	}
	return hidden, shown
}

// Resolve returns an absolute path without symbolic links.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Within reports whether path is folder or lies below it. Both are as Resolve gives them.
func Within(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// disks are the block devices, from which root could read any file.
func disks() (paths []string) {
	entries, _ := os.ReadDir("/dev")
	for _, entry := range entries {
		if entry.Type() == fs.ModeDevice && os.Geteuid() == 0 {
			paths = append(paths, "/dev/"+entry.Name())
		}
	}
	return paths
}

// mapAllUsers gives the namespace that cmd is about to make all the users and groups that we have,
// under the same numbers. Bubblewrap alone would map only root, who then could not write to a checkout
// that another user owns. Call ended once cmd has.
func mapAllUsers(cmd *exec.Cmd) (ended func(), err error) {
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	waitEnd, proceed, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, info.Close(), infoEnd.Close())
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, infoEnd, waitEnd)
	go func() {
		defer proceed.Close()
		var started struct {
			PID int `json:"child-pid"`
		}
		if json.NewDecoder(info).Decode(&started) != nil {
			return
		}
		for _, name := range []string{"uid_map", "gid_map"} {
			ours, _ := os.ReadFile("/proc/self/" + name)
			var same []byte
			for line := range strings.Lines(string(ours)) {
				ids := strings.Fields(line) // the first id, what it is outside, and how many follow
				same = fmt.Appendf(same, "%s %[1]s %s\n", ids[0], ids[2])
			}
			_ = os.WriteFile(fmt.Sprintf("/proc/%d/%s", started.PID, name), same, 0) // with no map, bubblewrap fails and says so
		}
	}()
	return func() { _, _, _ = info.Close(), infoEnd.Close(), waitEnd.Close() }, nil
}
