package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// processes reads a sandbox's own /proc, which lists all that run there and no others.
type processes struct{ dir *os.File }

// path returns a path through our open handle, because that /proc is mounted only inside the sandbox.
func (p processes) path(names ...string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(p.dir.Fd())) + "/" + strings.Join(names, "/")
}

func (p processes) list() []string {
	return slices.DeleteFunc(names(p.path()), func(name string) bool { return name[0] < '0' || name[0] > '9' })
}

func names(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	found, _ := file.Readdirnames(-1)
	return found
}

// figures reads a file of lines such as "RssAnon:  120 kB". It is empty for a process that has ended.
func (p processes) figures(pid, file string) map[string]int {
	text, _ := os.ReadFile(p.path(pid, file))
	figures := map[string]int{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 {
			figures[strings.TrimSuffix(words[0], ":")], _ = strconv.Atoi(words[1])
		}
	}
	return figures
}

// exceeded returns the name of the limit on processes or memory that is exceeded, or "".
func (p processes) exceeded(q Quota) string {
	pids := p.list()
	if len(pids) > q.Processes { // known without reading a file for each, which a fork bomb would outrun
		return q.processesName()
	}
	threads, total, resident := 0, 0, map[string]int{}
	for _, pid := range pids {
		status := p.figures(pid, "status")
		resident[pid] = (status["RssAnon"] + status["RssShmem"] + status["VmSwap"]) << 10
		threads, total = threads+status["Threads"], total+resident[pid]
	}
	if threads > q.Processes {
		return q.processesName()
	}
	// That total counts a page once for each process that shares it. The exact figure is slower to get.
	for i := 0; i < len(pids) && total > q.MemoryBytes; i++ {
		exact := p.figures(pids[i], "smaps_rollup")
		if _, known := exact["Pss_Anon"]; known {
			total += (exact["Pss_Anon"]+exact["Pss_Shmem"]+exact["SwapPss"])<<10 - resident[pids[i]]
		}
	}
	if total > q.MemoryBytes {
		return q.memoryName()
	}
	return ""
}

// unlinked returns the size of the files that are deleted and still open, which a walk of the folders would miss.
func (p processes) unlinked() (size int) {
	seen := map[uint64]bool{}
	for _, pid := range p.list() {
		for _, fd := range names(p.path(pid, "fd")) {
			if info, err := os.Stat(p.path(pid, "fd", fd)); err == nil && info.Mode().IsRegular() {
				if stat := info.Sys().(*syscall.Stat_t); stat.Nlink == 0 && !seen[stat.Ino] {
					size, seen[stat.Ino] = size+int(stat.Blocks)*512, true
				}
			}
		}
	}
	return size
}

// diskUsage adds up what the box has stored. Every name costs a block, so that empty files count too.
func (b *Box) diskUsage() (size int) {
	linked := map[uint64]bool{}
	var walk func(dir *os.Root)
	walk = func(dir *os.Root) {
		defer dir.Close()
		entries, _ := fs.ReadDir(dir.FS(), ".")
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil {
				continue
			}
			stat, blocks := info.Sys().(*syscall.Stat_t), 0
			if !linked[stat.Ino] {
				blocks = int(stat.Blocks)
			}
			if size += max(blocks*512, 4096); !info.IsDir() && stat.Nlink > 1 {
				linked[stat.Ino] = true
			} else if info.IsDir() {
				if info.Mode()&0o500 != 0o500 { // it is ours, and must not hide what it holds
					_ = dir.Chmod(entry.Name(), info.Mode().Perm()|0o500)
				}
				if sub, err := dir.OpenRoot(entry.Name()); err == nil {
					walk(sub)
				}
			}
		}
	}
	for _, folder := range []string{b.workspace, b.dir + "/home", b.dir + "/tmp", b.dir + "/shm"} {
		root, err := os.OpenRoot(folder)
		if errors.Is(err, fs.ErrPermission) && os.Chmod(folder, 0o700) == nil {
			root, err = os.OpenRoot(folder)
		}
		if err == nil {
			walk(root)
		}
	}
	return size
}
