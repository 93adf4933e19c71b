package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/world"
)

// Cache returns the folder for loaded projects and for downloads of PostgreSQL.
func (m *Machine) Cache() (string, error) {
	if dir := m.Env("PGTRIAL_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "pgtrial"), nil
	}
	// There is no home, as under env -i. Others can write to the temporary folder, so a cache there must be ours alone.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("pgtrial.cache.%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o755)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Mode()&0o022 != 0 || !ownedByUs(info) {
		return "", errors.New("there is no folder for the cache; set HOME or PGTRIAL_CACHE")
	}
	return dir, nil
}

func ownedByUs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

const cacheSizeVariable = "PGTRIAL_CACHE_SIZE"

var sizeWithUnit = regexp.MustCompile(`^(\d{1,7}(?:\.\d+)?) ?([MG])(?:I?B)?$`)

// cacheAndLimit returns the cache's folder, and the most bytes that its databases may take.
func (m *Machine) cacheAndLimit() (dir string, limit int64, err error) {
	given := m.Env(cacheSizeVariable)
	if dir, err = m.Cache(); err != nil || given == "" {
		return dir, world.DefaultCacheBytes, err
	}
	match := sizeWithUnit.FindStringSubmatch(strings.ToUpper(given))
	if match == nil {
		return "", 0, usage.Errorf("%s must be a size such as 500MB or 2GB, not %q", cacheSizeVariable, given)
	}
	size, err := strconv.ParseFloat(match[1], 64)
	unit := map[string]float64{"M": 1 << 20, "G": 1 << 30}[match[2]]
	return dir, max(1, int64(size*unit)), err // a world would take 0 for the default
}
