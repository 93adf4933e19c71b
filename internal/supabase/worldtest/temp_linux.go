//go:build !e2e

package worldtest

import (
	"os"
	"strings"
	"syscall"
)

// Each world copies and removes some 500 files, which takes much less time in memory than on a disk. So unless TMPDIR is
// set, tests keep their temporary files in /dev/shm, if that has room. With the tag e2e they use the disk, as users do.
func init() {
	const memory, room, writable = "/dev/shm", 4 << 30, 2
	// A test binary that is started under another name stands in for the command, and must behave as that does.
	if os.Getenv("TMPDIR") != "" || !strings.HasSuffix(os.Args[0], ".test") || syscall.Access(memory, writable) != nil {
		return
	}
	var stat syscall.Statfs_t
	if syscall.Statfs(memory, &stat) != nil || stat.Flags&syscall.MS_NOEXEC != 0 || stat.Bavail*uint64(stat.Bsize) < room {
		return
	}
	if os.Setenv("TMPDIR", memory) == nil {
		Temp = memory
	}
}
