package postgres

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

var pinned = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// Downloader fetches PostgreSQL at a pinned version and checksum.
type Downloader struct {
	Cache  string
	Mirror string // replaces the release host; it serves /VERSION/ARCHIVE
	// Progress is told the bytes received so far. total is -1 when unknown.
	Progress func(version string, done, total int64)

	provider embedded.BinaryProvider // tests replace it: no archive of theirs has the pinned checksum
}

// Download returns the bin folder of the pinned release of a major version.
func (d Downloader) Download(ctx context.Context, major int) (string, error) {
	version, folder := pinned[major], downloadFolder(d.Cache)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	provider := d.provider
	if provider == nil {
		client := &http.Client{Timeout: 30 * time.Minute, Transport: meter(func(done, total int64) {
			if d.Progress != nil {
				d.Progress(string(version), done, total)
			}
		})}
		provider = embedded.DownloadProvider{CacheDir: folder, BaseURL: d.Mirror, Client: client}
	}
	got, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w", version, err)
	}
	if got.Release != nil {
		_ = got.Release() // the lease only guards against pruning, which is never asked for
	}
	// The provider unpacks into a private folder, which the user nobody must be able to enter when we are root.
	if err := os.Chmod(filepath.Dir(got.Dir), 0o755); err != nil {
		return "", err
	}
	return filepath.Join(got.Dir, "bin"), nil
}

// downloadFolder is in the cache, unless the user that servers run as cannot
// reach that, as when it is under /root.
func downloadFolder(cache string) string {
	if unreachable(cache) != "" {
		return "/var/cache/pgtrial/postgres"
	}
	return filepath.Join(cache, "postgres")
}

// meter is a transport that reports how much of each successful response was read.
type meter func(done, total int64)

func (m meter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusOK {
		resp.Body = &meteredBody{ReadCloser: resp.Body, total: resp.ContentLength, report: m}
	}
	return resp, err
}

type meteredBody struct {
	io.ReadCloser
	done, total int64
	report      meter
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.done += int64(n)
		b.report(b.done, b.total)
	}
	return n, err
}
