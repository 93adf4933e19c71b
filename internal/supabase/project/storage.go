package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Storage is the [storage] section, without its buckets.
type Storage struct {
	Off       bool  // enabled = false
	SizeLimit int64 // of one file; 0 for the default
}

// Limit is the size of the largest file that may be uploaded.
func (s Storage) Limit() int64 { return cmp.Or(s.SizeLimit, 50<<20) }

// Bucket is an entry of [storage.buckets].
type Bucket struct {
	Name      string
	Public    bool
	SizeLimit *int64
	MIMETypes []string
	Files     []StoredFile `json:",omitempty"` // those of objects_path
}

// StoredFile is a file that a bucket starts with.
type StoredFile struct {
	Name    string
	Version string // a UUID that follows from Content
	Content string `json:"-"`
}

// maxBucketBytes bounds the files that one bucket starts with, which are held in memory.
const maxBucketBytes = 100 << 20

type storageSection struct {
	Enabled   any `toml:"enabled" json:"enabled"`
	SizeLimit any `toml:"file_size_limit" json:"file_size_limit"`
	Buckets   map[string]struct {
		Public    any      `toml:"public" json:"public"`
		SizeLimit any      `toml:"file_size_limit" json:"file_size_limit"`
		MIMETypes []string `toml:"allowed_mime_types" json:"allowed_mime_types"`
		Folder    string   `toml:"objects_path" json:"objects_path"`
	} `toml:"buckets" json:"buckets"`
}

func (v *values) storage(given storageSection) (s Storage, buckets []Bucket) {
	s.Off = !v.flag("storage.enabled", given.Enabled, true)
	if limit := parsed(v, "storage.file_size_limit", given.SizeLimit, nil, parseSize); limit != nil {
		s.SizeLimit = *limit
	}
	for _, name := range slices.Sorted(maps.Keys(given.Buckets)) {
		b, key := given.Buckets[name], "storage.buckets."+name
		files, err := v.reader.storedFiles(b.Folder)
		if errors.Is(err, fs.ErrNotExist) {
			v.reader.note("%s.objects_path is %s, which is not there, so the bucket starts with no files.", key, b.Folder)
		} else if err != nil {
			v.err = errors.Join(v.err, fmt.Errorf("%s: %s.objects_path: %w", v.shown, key, err))
		}
		buckets = append(buckets, Bucket{
			Name:      name,
			Public:    v.flag(key+".public", b.Public, false),
			SizeLimit: parsed(v, key+".file_size_limit", b.SizeLimit, nil, parseSize),
			MIMETypes: b.MIMETypes,
			Files:     files,
		})
	}
	return s, buckets
}

// storedFiles reads the regular files in a folder and below it. folder may be empty.
func (r *reader) storedFiles(folder string) (files []StoredFile, err error) {
	if folder == "" {
		return nil, nil
	}
	root, size := path.Join(r.dir, folder), int64(0)
	if !fs.ValidPath(root) {
		return nil, fs.ErrNotExist
	}
	err = fs.WalkDir(r.fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if size += info.Size(); size > maxBucketBytes {
			return fmt.Errorf("%s holds more than %d MiB", folder, maxBucketBytes>>20)
		}
		content, err := fs.ReadFile(r.fsys, name)
		if name == root {
			name = path.Base(name)
		}
		files = append(files, StoredFile{strings.TrimPrefix(name, root+"/"), uuid.NewSHA1(uuid.Nil, content).String(), string(content)})
		return err
	})
	return files, err
}
