package app

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// processes are the ids of an app's processes, parents first. What they do is read from /proc, so only Linux tells of it.
type processes []int

// working reports whether any of their threads is running, or is waiting for a processor or a disk. An app that makes no
// request may only be starved.
func (p processes) working() bool {
	return slices.ContainsFunc(p, func(pid int) bool {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid)) // the pattern is well formed
		return slices.ContainsFunc(threads, func(file string) bool {
			stat, _ := os.ReadFile(file) // the thread may have ended
			state := stat[bytes.LastIndexByte(stat, ')')+1:]
			return bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
		})
	})
}

// refusals counts the TCP connections that have been refused in the network of the last process that is alive.
func (p processes) refusals() int {
	for _, pid := range slices.Backward(p) {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/snmp", pid))
		var rows [][]string // names, and then their values
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, "Tcp:") {
				rows = append(rows, strings.Fields(line))
			}
		}
		if len(rows) == 2 && slices.Contains(rows[0], "AttemptFails") {
			n, _ := strconv.Atoi(rows[1][slices.Index(rows[0], "AttemptFails")])
			return n
		}
	}
	return 0
}
