package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the folder of the run that name stands for. name may be that folder, one of the run's
// reports or files, or a folder of runs, which stands for the newest run in it.
func Find(name string) (string, error) {
	name = filepath.Clean(name)
	candidates := []string{name, strings.TrimSuffix(name, ".md"), strings.TrimSuffix(name, ".html")}
	if base := filepath.Base(name); base == metaFile || base == trialsFile {
		candidates = append(candidates, filepath.Dir(name))
	}
	entries, err := os.ReadDir(name)
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry.Name(), "eval-") {
			candidates = append(candidates, filepath.Join(name, entry.Name()))
		}
	}
	switch i := slices.IndexFunc(candidates, isRun); {
	case i >= 0 && (filepath.Base(candidates[i]) == "." || filepath.Base(candidates[i]) == ".."):
		return filepath.Abs(candidates[i]) // the reports are named after the folder
	case i >= 0:
		return candidates[i], nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no run at %s: it does not exist", name)
	case errors.Is(err, fs.ErrPermission):
		return "", err
	}
	return "", fmt.Errorf("there is no run at %s: a run is a folder with %s in it, such as reports/eval-<time>", name, metaFile)
}

func isRun(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, metaFile))
	return err == nil && info.Mode().IsRegular()
}

// RunsIn lists the runs in a folder of runs, newest first, with only their Dir and Meta read.
func RunsIn(folder string) (runs []*Stored, err error) {
	for _, dir := range slices.Backward(runFolders(folder)) {
		meta, err := readMeta(filepath.Join(dir, metaFile))
		if err != nil {
			return nil, err
		}
		runs = append(runs, &Stored{Dir: dir, Meta: meta})
	}
	return runs, nil
}

// runFolders lists the runs in a folder of runs, oldest first.
func runFolders(folder string) (dirs []string) {
	entries, _ := os.ReadDir(folder) // Find says why a folder cannot be read
	for _, entry := range entries {
		if dir := filepath.Join(folder, entry.Name()); strings.HasPrefix(entry.Name(), "eval-") && isRun(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// ShardsIn returns the shards in a folder of runs, or nil unless its newest run is one.
// A run that cannot be read is among them, so that opening it says what is wrong.
func ShardsIn(name string) (dirs []string) {
	newest, err := Find(name)
	if name = filepath.Clean(name); err != nil || filepath.Dir(newest) != name {
		return nil
	}
	if meta, err := readMeta(filepath.Join(newest, metaFile)); err != nil || meta.Shard == nil {
		return nil
	}
	for _, dir := range runFolders(name) {
		if meta, err := readMeta(filepath.Join(dir, metaFile)); err != nil || meta.Shard != nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
