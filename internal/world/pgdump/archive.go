package pgdump

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
)

// entry is an item of an archive's table of contents: an object, a comment, a grant, or a table's rows.
type entry struct {
	kind, tag, schema, owner string
	definition, drop, copy   string
	rows                     []byte // nil if it has none
}

// The minor versions of the format that pg_dump 10 to 18 write. Each of the later ones adds a field.
const (
	oldest, newest = 12, 16
	withTableAM    = 14
	withAlgorithm  = 15
	withRelkind    = 16
)

var errCut = errors.New("it is cut short or damaged")

// decoder reads the format's numbers and strings. After an error, each read gives zero.
type decoder struct {
	rest                []byte
	intSize, offsetSize int
	err                 error
}

func (d *decoder) bytes(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.rest, d.err = nil, errCut
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) byte() int {
	if b := d.bytes(1); len(b) == 1 {
		return int(b[0])
	}
	return 0
}

// int reads a sign, and then the magnitude with its low byte first.
func (d *decoder) int() (n int) {
	negative := d.byte() != 0
	for i, b := range d.bytes(d.intSize) {
		n |= int(b) << (8 * i)
	}
	if negative {
		return -n
	}
	return n
}

// optional reads a string, which a negative length marks as null.
func (d *decoder) optional() (text string, present bool) {
	n := d.int()
	if n < 0 || d.err != nil {
		return "", false
	}
	return string(d.bytes(n)), true
}

func (d *decoder) string() string {
	text, _ := d.optional()
	return text
}

// chunks reads a block of data, which is in pieces that each start with their length.
func (d *decoder) chunks() []byte {
	data := []byte{}
	for n := d.int(); n != 0; n = d.int() {
		data = append(data, d.bytes(n)...)
	}
	return data
}

// readArchive returns the entries with their rows, which together may have limit bytes.
func readArchive(raw []byte, limit int64) ([]*entry, error) {
	d := &decoder{rest: raw[len(magic):]}
	major, minor, _ := d.byte(), d.byte(), d.byte()
	d.intSize, d.offsetSize = d.byte(), d.byte()
	const custom = 1
	switch format := d.byte(); {
	case d.err != nil || d.intSize != 4:
		return nil, errCut
	case major != 1 || minor < oldest || minor > newest:
		return nil, fmt.Errorf("its format has version %d.%d, and 1.%d to 1.%d are known", major, minor, oldest, newest)
	case format != custom:
		return nil, errors.New("it is a part of a dump in the directory or tar format")
	}
	const none, gzip = 0, 1
	compression := none
	if minor >= withAlgorithm {
		compression = d.byte()
	} else if d.int() != 0 {
		compression = gzip
	}
	for range 7 { // the time
		d.int()
	}
	for range 3 { // the database's name, and the versions of the server and of pg_dump
		d.string()
	}

	var entries []*entry
	awaited := map[int]*entry{}
	for n := d.int(); n > 0 && d.err == nil; n-- {
		id, hasRows, e := d.entry(minor)
		if entries = append(entries, e); hasRows && e.kind == "TABLE DATA" {
			awaited[id] = e
		}
	}
	const tableRows = 1 // the other kind of block holds large objects
	for len(awaited) > 0 && d.err == nil {
		kind, id := d.byte(), d.int()
		if kind != tableRows {
			for d.int() != 0 {
				d.chunks()
			}
			continue
		}
		e, data := awaited[id], d.chunks()
		switch {
		case e == nil || d.err != nil:
			return nil, errCut
		case compression == gzip:
			if data, d.err = inflate(data, limit); d.err != nil {
				return nil, errCut
			}
		case compression != none:
			return nil, errors.New("its rows are compressed with lz4 or zstd, and not with gzip")
		}
		if limit -= int64(len(data)); limit < 0 {
			return nil, errors.New("its rows are larger than the limit for a file")
		}
		e.rows = data
		delete(awaited, id)
	}
	return entries, d.err
}

func (d *decoder) entry(minor int) (id int, hasRows bool, e *entry) {
	id, hasRows, e = d.int(), d.int() != 0, new(entry)
	_, _ = d.string(), d.string() // its place in the catalog
	e.tag, e.kind = d.string(), d.string()
	d.int() // the section
	e.definition, e.drop, e.copy, e.schema = d.string(), d.string(), d.string(), d.string()
	d.string() // the tablespace
	if minor >= withTableAM {
		d.string()
	}
	if minor >= withRelkind {
		d.int()
	}
	e.owner = d.string()
	d.string() // WITH OIDS
	// What it depends on.
	for more := true; more; {
		_, more = d.optional()
	}
	const noData = 3
	state := d.byte()
	d.bytes(d.offsetSize)
	return id, hasRows && state != noData, e
}

// inflate returns at most one byte more than limit.
func inflate(data []byte, limit int64) ([]byte, error) {
	if len(data) == 0 {
		return data, nil
	}
	reader, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, limit+1))
	return inflated, cmp.Or(err, reader.Close())
}
