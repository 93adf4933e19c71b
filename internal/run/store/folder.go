package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgtrial/internal/record"
)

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

// runFolders are oldest first.
func runFolders(folder string) (dirs []string) {
	entries, _ := os.ReadDir(folder) // Find says why a folder cannot be read
	for _, entry := range entries {
		if dir := filepath.Join(folder, entry.Name()); strings.HasPrefix(entry.Name(), "eval-") && isRun(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Rejected reports whether the run had a gate and did not pass it, or was ended before the gate was tried.
func (m *Meta) Rejected() bool {
	if m.Gate != nil {
		return m.Gate.Status != record.Pass
	}
	return m.Settings.Flags["baseline"] != nil || m.Settings.Flags["min-pass-rate"] != nil
}
