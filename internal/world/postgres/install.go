// Package postgres finds PostgreSQL's programs, and starts, copies and stops
// throw-away clusters. It knows nothing of Supabase.
package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The major versions that are supported, and the one that is preferred when a
// project names none.
const (
	OldestMajor  = 15
	NewestMajor  = 18
	DefaultMajor = 17
)

// Install is a set of PostgreSQL's server programs.
type Install struct {
	Bin     string `json:"bin"`     // the folder that holds postgres and initdb
	Version string `json:"version"` // such as "17.10"
	Major   int    `json:"major"`
	Source  string `json:"source"` // where it was found, such as "PATH"
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) ((\d+)\S*)`)

// inspect runs the server program in bin, as the user that servers run as, to
// learn its version and that it can run at all.
func inspect(ctx context.Context, bin, source string) (Install, error) {
	in := Install{Bin: bin, Source: source}
	if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
		return in, fmt.Errorf("%s has no initdb", bin)
	}
	if closed := unreachable(bin); closed != "" {
		return in, fmt.Errorf("%s: PostgreSQL refuses to run as root, and the user nobody cannot enter %s; "+
			"install it elsewhere, or run: chmod o+x %[2]s", bin, closed)
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	out, err := in.command(ctx, "postgres", "--version").CombinedOutput()
	match := versionPattern.FindSubmatch(out)
	if err != nil || match == nil {
		return in, fmt.Errorf("%s does not run: %s", filepath.Join(bin, "postgres"), failure(err, out))
	}
	in.Version = string(match[1])
	in.Major, _ = strconv.Atoi(string(match[2]))
	if in.Major < OldestMajor || in.Major > NewestMajor {
		return in, fmt.Errorf("%s is PostgreSQL %s; %d to %d are supported", bin, in.Version, OldestMajor, NewestMajor)
	}
	return in, nil
}

// command prepares one of the install's programs. It inherits no variable but
// the library path: the server must not see keys, and PG* variables must not
// steer it.
func (in Install) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(in.Bin, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	cmd.SysProcAttr = processAttributes()
	return cmd
}

// shareDirs holds what pg_config has said, by Bin. Each new world asks.
var shareDirs sync.Map

// Extensions lists the extensions that the install has, in name order.
func (in Install) Extensions(ctx context.Context) []string {
	shares := []string{
		filepath.Join(in.Bin, "..", "share"),
		filepath.Join(in.Bin, "..", "share", "postgresql"),
		fmt.Sprintf("/usr/share/postgresql/%d", in.Major),
	}
	if _, known := shareDirs.Load(in.Bin); !known {
		if out, err := in.command(ctx, "pg_config", "--sharedir").Output(); err == nil {
			shareDirs.Store(in.Bin, strings.TrimSpace(string(out)))
		}
	}
	if dir, known := shareDirs.Load(in.Bin); known {
		shares = append([]string{dir.(string)}, shares...)
	}
	for _, share := range shares {
		entries, _ := os.ReadDir(filepath.Join(share, "extension"))
		var names []string
		for _, e := range entries {
			if name, ok := strings.CutSuffix(e.Name(), ".control"); ok {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			return names
		}
	}
	return nil
}

// failure describes a program's end by the last of its output, else by err.
func failure(err error, output []byte) string {
	const keep = 1500
	if text := strings.TrimSpace(string(output[max(0, len(output)-keep):])); text != "" {
		return text
	}
	return fmt.Sprint(err)
}
