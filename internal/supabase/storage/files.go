package storage

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/google/uuid"

	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/world"
)

// capacity is the most bytes of distinct contents that a world keeps.
const capacity = 512 << 20

// files holds the bytes of a world's files. Nothing is removed, since the row of a deleted file may come back.
type files struct {
	mu       sync.Mutex
	versions map[string][]byte
	contents map[[sha256.Size]byte][]byte
	size     int
}

// worlds holds the files of each world. They outlast its API, which is served anew when the config changes, and for scoring.
var worlds sync.Map

func filesOf(env gateway.Env) *files {
	key := weak.Make(env.World)
	found, known := worlds.LoadOrStore(key, &files{versions: map[string][]byte{}, contents: map[[sha256.Size]byte][]byte{}})
	if !known {
		runtime.AddCleanup(env.World, func(key weak.Pointer[world.World]) { worlds.Delete(key) }, key)
	}
	return found.(*files)
}

// put keeps content under a new version.
func (f *files) put(content []byte) (version string, err error) {
	sum := sha256.Sum256(content)
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.contents[sum]; !known {
		if f.size+len(content) > capacity {
			return "", errFull
		}
		f.contents[sum], f.size = content, f.size+len(content)
	}
	version = uuid.NewString()
	f.versions[version] = f.contents[sum]
	return version, nil
}

var errFull = notServed(fmt.Sprintf("more than %d MiB of files in one world", capacity>>20))

// content returns a file's bytes. A row that SQL wrote has none, and gets a line that names it, so that a seeded file
// can be downloaded, and a download tells which file it was.
func (s *server) content(o object) []byte {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	if content, ok := s.files.versions[o.Version]; ok {
		return content
	}
	for _, b := range s.Config.Buckets {
		for _, f := range b.Files {
			if f.Version == o.Version {
				return []byte(f.Content)
			}
		}
	}
	return fmt.Appendf(nil, "Contents of %s/%s\n", o.Bucket, o.Name)
}

func etag(content []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(content)) }
