package sandbox

import (
	"os"
	"slices"
	"syscall"
	"time"

	"pgtrial/internal/base/process"
)

// stopCommands kills the commands that an agent program has started, and ends their output with note,
// which the program then shows to its model. Each program gives a command a process group of its own.
func stopCommands(bubblewrap int, note string) {
	if bubblewrap == 0 {
		return
	}
	tree := process.Tree(bubblewrap, 500)
	var order []int
	groups := map[int][]int{}
	for _, pid := range tree {
		if group, err := syscall.Getpgid(pid); err == nil && group > 1 {
			if groups[group] == nil {
				order = append(order, group)
			}
			groups[group] = append(groups[group], pid)
		}
	}
	// The first three are bubblewrap, its init and the program.
	commands := slices.DeleteFunc(order, func(group int) bool { return slices.Contains(tree[:min(3, len(tree))], groups[group][0]) })
	for _, group := range commands {
		shell := groups[group][0]
		_ = syscall.Kill(-group, syscall.SIGSTOP)
		tell(shell, note)
		for _, pid := range process.Tree(shell, 2)[1:] {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		_, _ = syscall.Kill(shell, syscall.SIGUSR2), syscall.Kill(shell, syscall.SIGCONT)
	}
	for waited := 0; waited < 50 && slices.ContainsFunc(commands, func(group int) bool {
		return syscall.Kill(groups[group][0], 0) == nil
	}); waited++ {
		time.Sleep(10 * time.Millisecond)
	}
	for _, group := range commands {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	time.Sleep(100 * time.Millisecond) // for the kernel to free what they had
}

// exitOnRequest is for BASH_ENV. It lets stopCommands end a shell with an exit code: if a
// signal kills one, OpenCode waits out the command's timeout and then drops its output.
const exitOnRequest = "trap 'exit 137' USR2\n"

// tell writes to another process's stderr. That may be a socket, which cannot be opened through /proc.
func tell(pid int, note string) {
	const pidfdOpen, pidfdGetFD = 434, 438 // the same on each architecture, since Linux 5.6
	handle, _, errno := syscall.Syscall(pidfdOpen, uintptr(pid), 0, 0)
	if errno != 0 {
		return
	}
	defer syscall.Close(int(handle))
	fd, _, errno := syscall.Syscall(pidfdGetFD, handle, uintptr(syscall.Stderr), 0)
	if errno != 0 {
		return
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		stderr := os.NewFile(fd, "stderr")
		_, _ = stderr.WriteString(note)
		_ = stderr.Close()
	}()
	select {
	case <-written:
	case <-time.After(200 * time.Millisecond): // nobody reads it
	}
}
