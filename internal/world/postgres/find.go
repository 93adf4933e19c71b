package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

// ErrBadSetting marks a Finder.Setting that names no usable PostgreSQL.
var ErrBadSetting = errors.New("the postgres setting")

// Place is a pattern of folders that may hold the server programs.
type Place struct{ Source, Glob string }

// Places lists where PostgreSQL is looked for, in order.
func Places(cache string, getenv func(string) string) []Place {
	var places []Place
	add := func(source, root string, globs ...string) {
		for _, glob := range globs {
			if filepath.IsAbs(root) {
				places = append(places, Place{source, filepath.Join(root, glob)})
			}
		}
	}
	add("cache", downloadFolder(cache), "postgresql-*/postgresql-*/bin")
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		add("PATH", dir, ".")
	}
	add("Debian", "/usr/lib/postgresql", "*/bin")
	add("RPM", "/usr", "pgsql-*/bin")
	for _, prefix := range []string{getenv("HOMEBREW_PREFIX"), "/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"} {
		add("Homebrew", prefix, "opt/postgresql*/bin")
	}
	add("Postgres.app", "/Applications/Postgres.app", "Contents/Versions/*/bin")
	for _, prefix := range []string{getenv("CONDA_PREFIX"), getenv("MAMBA_ROOT_PREFIX"), "/opt/conda"} {
		add("conda", prefix, "bin", "envs/*/bin")
	}
	for _, name := range []string{".conda", "micromamba", ".local/share/mamba", "miniforge3", "miniconda3", "anaconda3"} {
		add("conda", getenv("HOME"), name+"/bin", name+"/envs/*/bin")
	}
	return places
}

// Finder chooses the PostgreSQL to run.
type Finder struct {
	// Setting is a folder to use, or a major version to insist on. Empty means
	// the best that is found.
	Setting string
	Places  []Place
	// Download fetches a major version and returns its bin folder.
	Download func(ctx context.Context, major int) (string, error)
}

// Survey returns every usable install in Places, in order, and why each of the
// others cannot be used.
func (f Finder) Survey(ctx context.Context) (usable []Install, unusable []error) {
	var found []Install
	for _, place := range f.Places {
		programs, _ := filepath.Glob(filepath.Join(place.Glob, "postgres"))
		for _, program := range programs {
			program, err := filepath.EvalSymlinks(program)
			bin := filepath.Dir(program)
			if err == nil && !slices.ContainsFunc(found, func(in Install) bool { return in.Bin == bin }) {
				found = append(found, Install{Bin: bin, Source: place.Source})
			}
		}
	}
	errs := make([]error, len(found))
	var wg sync.WaitGroup
	for i, in := range found {
		wg.Go(func() { found[i], errs[i] = inspect(ctx, in.Bin, in.Source) })
	}
	wg.Wait()
	for i, in := range found {
		if errs[i] != nil {
			unusable = append(unusable, errs[i])
		} else {
			usable = append(usable, in)
		}
	}
	return usable, unusable
}

// Find returns what Setting names; else an install of the preferred major
// version, or failing that the nearest; else a download. Zero prefers
// DefaultMajor.
func (f Finder) Find(ctx context.Context, preferred int) (Install, error) {
	preferred = min(max(cmp.Or(preferred, DefaultMajor), OldestMajor), NewestMajor)
	if f.Setting != "" {
		major, err := strconv.Atoi(f.Setting)
		if err != nil {
			return inFolder(ctx, f.Setting)
		}
		if major < OldestMajor || major > NewestMajor {
			return Install{}, fmt.Errorf("%w: version %d is not supported; %d to %d are", ErrBadSetting, major, OldestMajor, NewestMajor)
		}
		preferred = major
	}

	usable, unusable := f.Survey(ctx)
	// A newer server loads an older project's SQL; the reverse may not hold.
	distance := func(in Install) int {
		if in.Major < preferred {
			return NewestMajor + preferred - in.Major
		}
		return in.Major - preferred
	}
	slices.SortStableFunc(usable, func(a, b Install) int { return distance(a) - distance(b) })
	if len(usable) > 0 && (f.Setting == "" || usable[0].Major == preferred) {
		return usable[0], nil
	}

	bin, err := f.Download(ctx, preferred)
	if err != nil {
		return Install{}, errors.Join(append([]error{fmt.Errorf("PostgreSQL %d is not installed: %w", preferred, err)}, unusable...)...)
	}
	return inspect(ctx, bin, "download")
}

// inFolder inspects the install at dir: its bin folder, or the folder above.
func inFolder(ctx context.Context, dir string) (Install, error) {
	for _, program := range []string{filepath.Join(dir, "bin", "postgres"), filepath.Join(dir, "postgres"), dir} {
		if info, err := os.Stat(program); err != nil || info.IsDir() {
			continue
		}
		program, err := filepath.Abs(program)
		if err == nil {
			program, err = filepath.EvalSymlinks(program)
		}
		var in Install
		if err == nil {
			in, err = inspect(ctx, filepath.Dir(program), "setting")
		}
		if err != nil {
			return in, fmt.Errorf("%w: %w", ErrBadSetting, err)
		}
		return in, nil
	}
	return Install{}, fmt.Errorf("%w: there is no postgres program in %s or %s", ErrBadSetting, dir, filepath.Join(dir, "bin"))
}
