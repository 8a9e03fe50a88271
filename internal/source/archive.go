package source

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
)

// The limits of an archive.
const (
	MaxArchive  = 64 << 20
	maxFiles    = 50_000
	maxUnpacked = 1 << 30
)

// An Archive is the proven files of one build, as upload-source sends them and
// a server keeps them. It is a zip file whose names are those of the line
// table, and whose comment names the build.
type Archive struct {
	Size  int
	files map[string]*zip.File
}

func comment(build string) string { return "borescope source 1 " + build }

// Packer writes an archive.
type Packer struct {
	packed bytes.Buffer
	zip    *zip.Writer
}

// NewPacker starts the archive of a build.
func NewPacker(build string) *Packer {
	p := new(Packer)
	p.zip = zip.NewWriter(&p.packed)
	_ = p.zip.SetComment(comment(build)) // it is short
	return p
}

// Add adds a file.
func (p *Packer) Add(name string, text []byte) error {
	w, err := p.zip.Create(name)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Finish returns the archive.
func (p *Packer) Finish() ([]byte, error) {
	if err := p.zip.Close(); err != nil {
		return nil, err
	}
	if p.packed.Len() > MaxArchive {
		return nil, fmt.Errorf("the build's source is over %d MiB when compressed", MaxArchive>>20)
	}
	return p.packed.Bytes(), nil
}

// Merge returns an archive with the files of all. The last to have a file gives its text.
func Merge(build string, all ...*Archive) ([]byte, error) {
	files, p := map[string]*zip.File{}, NewPacker(build)
	for _, a := range all {
		maps.Copy(files, a.files)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := p.zip.Copy(files[name]); err != nil {
			return nil, err
		}
	}
	return p.Finish()
}

// OpenArchive reads the list of an archive's files. It keeps packed.
func OpenArchive(build string, packed []byte) (*Archive, error) {
	// Each entry of the list starts so. They are counted first, as the reader takes memory for each.
	if bytes.Count(packed, []byte("PK\x01\x02")) > 2*maxFiles {
		return nil, errTooMany
	}
	r, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) || r.Comment != comment(build) { // no name is ever a path here
		return nil, errors.New(
			"this is not what `borescope upload-source` makes for this build; only that command can show which files were built")
	}
	if len(r.File) > maxFiles {
		return nil, errTooMany
	}
	a := &Archive{Size: len(packed), files: map[string]*zip.File{}}
	var unpacked uint64
	for _, f := range r.File {
		switch unpacked += f.UncompressedSize64; {
		case f.UncompressedSize64 > maxShown:
			return nil, fmt.Errorf("%.200q is over %d MiB", f.Name, maxShown>>20)
		case unpacked > maxUnpacked:
			return nil, fmt.Errorf("the archive unpacks to over %d MiB", maxUnpacked>>20)
		case path.Ext(f.Name) != ".go" || a.files[f.Name] != nil:
			return nil, fmt.Errorf("%.200q is not a Go file, or is in the archive twice", f.Name)
		}
		a.files[f.Name] = f
	}
	return a, nil
}

var errTooMany = fmt.Errorf("the archive has over %d files", maxFiles)

// Len returns the number of files.
func (a *Archive) Len() int { return len(a.files) }

// Verify reads every file, to find one that is damaged.
func (a *Archive) Verify() error {
	for name := range a.files {
		if _, err := a.File(name); err != nil {
			return fmt.Errorf("%.200q is damaged: %w", name, err)
		}
	}
	return nil
}

// File returns a file's text, or fs.ErrNotExist.
func (a *Archive) File(name string) ([]byte, error) {
	if a.files[name] == nil {
		return nil, fs.ErrNotExist
	}
	r, err := a.files[name].Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	return io.ReadAll(r) // which fails past the size that was checked
}
