package postgres

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FindPgDump returns a pg_dump that can read a server of this major version, which one of an older version refuses to.
// It takes the oldest that will do, since what that writes loads in the most servers. No server need be installed beside it.
func (f Finder) FindPgDump(ctx context.Context, major int) (string, error) {
	places, download := f.Places, major <= NewestMajor
	if f.Setting != "" {
		in, err := f.Find(ctx, major)
		if err != nil {
			return "", err
		}
		places, download = []Place{{Glob: in.Bin}}, false
	}
	best, bestMajor := "", 0
	var tooOld []string
	for _, place := range places {
		programs, _ := filepath.Glob(filepath.Join(place.Glob, "pg_dump"))
		for _, program := range programs {
			switch version := majorOf(ctx, program); {
			case version == 0:
			case version < major:
				tooOld = append(tooOld, fmt.Sprintf("%s is version %d", program, version))
			case best == "" || version < bestMajor:
				best, bestMajor = program, version
			}
		}
	}
	if best != "" {
		return best, nil
	}
	missing := fmt.Sprintf("the database is PostgreSQL %d, which needs a pg_dump of that version or a later one", major)
	if tooOld != nil {
		missing += ", and " + strings.Join(slices.Compact(tooOld), ", ")
	}
	advice := fmt.Sprintf("Install PostgreSQL's client programs, such as the package postgresql-client-%d", max(major, OldestMajor))
	if f.Setting != "" {
		return "", fmt.Errorf("%w: %s", ErrBadSetting, missing)
	} else if !download {
		return "", fmt.Errorf("%s\n%s", missing, advice)
	}
	bin, err := f.Download(ctx, max(major, OldestMajor))
	if err != nil {
		return "", fmt.Errorf("%s; %w\n%s", missing, err, advice)
	} else if best = filepath.Join(bin, "pg_dump"); majorOf(ctx, best) < major {
		return "", fmt.Errorf("%s, and the download has none that runs\n%s", missing, advice)
	}
	return best, nil
}

// majorOf asks a program for its version. It returns 0 for one that does not run.
func majorOf(ctx context.Context, program string) int {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env = Install{}.command(ctx, program).Env
	out, _ := cmd.Output()
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[2]))
	return major
}
