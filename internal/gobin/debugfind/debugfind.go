// Package debugfind says where a stripped build's debug file may be. Whether
// one belongs to the build is for gobin to prove.
package debugfind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/image"
)

// ErrNotFound means that no debuginfod server has the file.
var ErrNotFound = errors.New("no debuginfod server has this build")

// Candidates returns the paths to try in dirs, best first: by build ID and by
// .gnu_debuglink as gdb does, and then by the executable's name. exePath is the
// executable's path as its process sees it. No path leads out of dirs, whatever
// the target calls itself.
func Candidates(ids gobin.IDs, exePath string, dirs []string) (paths []string) {
	exePath = filepath.Join("/", strings.TrimSuffix(exePath, " (deleted)"))
	exeDir, exe := filepath.Split(exePath)
	var names []string
	if len(ids.GNU) > 2 {
		byID := filepath.Join(".build-id", ids.GNU[:2], ids.GNU[2:])
		names = append(names, byID+".debug", byID, filepath.Join(ids.GNU, "debuginfo")) // the last is a debuginfod cache's
	}
	if link := ids.Link; filepath.IsLocal(link) && !strings.Contains(link, "/") {
		names = append(names, filepath.Join(exeDir, link), link, filepath.Join(".debug", link))
	}
	names = append(names, exePath+".debug", exe+".debug", exe)
	for _, name := range names {
		for _, dir := range dirs {
			if path := filepath.Join(dir, name); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Fetch copies a build's debug file from the first of the debuginfod servers
// that has it. After an error, to may hold a part of it.
func Fetch(ctx context.Context, ids gobin.IDs, urls []string, to io.Writer) error {
	if ids.GNU == "" {
		return fmt.Errorf("%w: it has no GNU build ID to ask by; link it with -B gobuildid", ErrNotFound)
	}
	var failures []error
	for _, url := range urls {
		body, err := ask(ctx, strings.TrimRight(url, "/")+"/buildid/"+ids.GNU+"/debuginfo")
		if err == nil {
			return save(body, to)
		}
		if !errors.Is(err, ErrNotFound) {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return ErrNotFound
	}
	return errors.Join(failures...)
}

func ask(ctx context.Context, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	switch {
	case resp.StatusCode == http.StatusNotFound:
		err = ErrNotFound
	case resp.StatusCode != http.StatusOK:
		err = fmt.Errorf("%s answered %s", req.URL.Redacted(), resp.Status)
	case resp.ContentLength > image.MaxSize:
		err = errTooLarge
	default:
		return resp.Body, nil
	}
	_ = resp.Body.Close()
	return nil, err
}

var errTooLarge = fmt.Errorf("the debug file is over the limit of %d GiB", image.MaxSize>>30)

func save(body io.ReadCloser, to io.Writer) error {
	defer body.Close()
	n, err := io.Copy(to, io.LimitReader(body, image.MaxSize+1))
	if n > image.MaxSize {
		return errTooLarge
	}
	return err
}
