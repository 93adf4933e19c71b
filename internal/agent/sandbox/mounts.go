package sandbox

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// system lists what programs need in order to run. Most of /etc is left out, because it holds secrets that root can read.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/crypto-policies",
}

var etc = map[string]string{
	"passwd": "agent:x:1000:1000::/home/agent:/bin/bash\n",
	"group":  "agent:x:1000:\n",
	"hosts":  "127.0.0.1 localhost sandbox\n",
}

// Expose lets a box run a program that is installed anywhere, and returns the
// path to run. It shows the program itself, the node_modules that it lies in, and
// the interpreter that it asks for, but not the folders around them.
func (b *Box) Expose(program string) (string, error) {
	program, err := filepath.EvalSymlinks(program)
	if err != nil || !b.Confined() {
		return program, err
	}
	shown := program
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		shown = before + "/node_modules"
	}
	b.programs = append(b.programs, shown)
	return program, b.AddToPath(interpreter(program))
}

// AddToPath puts the program of that name on the box's PATH, if it is on ours.
func (b *Box) AddToPath(name string) error {
	found, err := filepath.EvalSymlinks(b.host.Look(name))
	if err != nil || !filepath.IsAbs(found) {
		return nil //nolint:nilerr // whatever needs it will report that it is missing
	}
	b.programs = append(b.programs, found, filepath.Join(found, "../../lib"))
	link := filepath.Join(b.dir, "own/bin", name)
	_ = os.Remove(link)
	return os.Symlink(found, link)
}

// Look returns the whole path of a program on our own PATH, or "".
func (h *Host) Look(name string) string {
	for _, dir := range filepath.SplitList(h.Path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); name != "" && err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return ""
}

// interpreter returns NAME from a first line of "#!/usr/bin/env NAME".
func interpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	if words := strings.Fields(line); len(words) == 2 && words[0] == "#!/usr/bin/env" {
		return filepath.Base(words[1])
	}
	return ""
}

// mount is bubblewrap's arguments for mounting something at a path.
type mount struct {
	at   string
	args []string
}

// mountArguments orders mounts so that a folder is mounted before what lies within it, and joins their arguments.
func mountArguments(mounts []mount) (args []string) {
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(len(a.at), len(b.at)) })
	for _, m := range mounts {
		args = append(args, m.args...)
	}
	return args
}

// arguments are bubblewrap's, up to the command.
func (b *Box) arguments() []string {
	args := []string{
		"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
		"--hostname", "sandbox", "--die-with-parent", "--new-session",
		"--proc", "/proc", "--dev", "/dev", "--bind", filepath.Join(b.dir, "shm"), "/dev/shm",
		"--bind", filepath.Join(b.dir, "tmp"), "/tmp", "--bind", filepath.Join(b.dir, "home"), b.Home,
		"--bind", b.workspace, b.Workspace, "--ro-bind", filepath.Join(b.dir, "own"), b.Own, "--chdir", b.Workspace,
	}
	for name := range etc {
		args = append(args, "--ro-bind", filepath.Join(b.dir, name), "/etc/"+name)
	}
	var mounts []mount
	var shown []string
	for _, path := range slices.Concat(system, b.host.Show, b.programs) {
		// Where /bin is a link into /usr, a second mount would show what is hidden in the first.
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			args = append(args, "--symlink", target, path)
		} else if !slices.Contains(shown, path) {
			mounts, shown = append(mounts, mount{path, []string{"--ro-bind-try", path, path}}), append(shown, path)
		}
	}
	// Our own program holds the built-in checks and solutions.
	self, _ := os.Executable()
	for _, path := range append([]string{self, filepath.Dir(b.dir)}, b.host.Hide...) {
		mounts = append(mounts, covers(path, shown)...)
	}
	// Writes to a tmpfs would count against no limit, so each is made read-only.
	args = append(append(args, mountArguments(mounts)...), "--remount-ro", "/dev", "--remount-ro", "/")
	var covered []string
	for _, m := range mounts {
		if m.args[0] == "--tmpfs" && !slices.Contains(covered, m.at) {
			covered, args = append(covered, m.at), append(args, "--remount-ro", m.at)
		}
	}
	return args
}

// covers returns the mounts that hide path, one for each shown folder that contains it.
func covers(path string, shown []string) (mounts []mount) {
	path, err := Resolve(path)
	info, statErr := os.Stat(path)
	if err != nil || statErr != nil {
		return nil
	}
	for _, folder := range shown {
		target, err := filepath.EvalSymlinks(folder)
		rest, within := strings.CutPrefix(path, target+"/")
		switch at := filepath.Join(folder, rest); {
		case err != nil || !within:
		case info.IsDir():
			mounts = append(mounts, mount{at, []string{"--tmpfs", at}})
		default:
			mounts = append(mounts, mount{at, []string{"--ro-bind", os.DevNull, at}})
		}
	}
	return mounts
}
