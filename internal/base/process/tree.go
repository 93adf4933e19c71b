package process

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// killTree kills pid and its descendants, even those that have left its process group, as the shells of agent programs do.
func killTree(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGSTOP)
	for _, member := range Tree(pid, math.MaxInt) {
		_ = syscall.Kill(-member, syscall.SIGKILL)
		_ = syscall.Kill(member, syscall.SIGKILL)
	}
}

// Tree lists pid and its descendants, parents first. It stops looking once it has found limit of them.
func Tree(pid, limit int) []int {
	tree := []int{pid}
	for i := 0; i < len(tree) && len(tree) < limit; i++ {
		tree = append(tree, children(tree[i])...)
	}
	return tree
}

func children(pid int) (pids []int) {
	var listed []byte
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, file := range threads {
		text, _ := os.ReadFile(file)
		listed = append(listed, text...)
	}
	if threads == nil {
		listed, _ = exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() //nolint:noctx // the context has ended
	}
	for field := range bytes.FieldsSeq(listed) {
		if child, err := strconv.Atoi(string(field)); err == nil && child > 1 {
			pids = append(pids, child)
		}
	}
	return pids
}
