package postgres

import (
	"os"
	"path/filepath"
	"syscall"
)

// serverUser is the user that servers run as. PostgreSQL refuses to run as root, so for root it is
// the user nobody. Otherwise it is nil, which means the current user.
func serverUser() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}
}

// handOver gives path to the user that servers run as.
func handOver(path string) error {
	user := serverUser()
	if user == nil {
		return nil
	}
	return os.Lchown(path, int(user.Uid), int(user.Gid))
}

// unreachable returns the folder at or above dir that the user that servers
// run as cannot enter, or "".
func unreachable(dir string) string {
	user := serverUser()
	if user == nil {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil || info.Mode()&0o001 != 0 {
			continue
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != user.Uid {
			return dir
		}
	}
	return ""
}
