package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tend/tend/api"
)

const progressEvery = 100 * time.Millisecond

// fetch copies a release to path, and returns its checksum if that is the expected one.
func fetch(ctx context.Context, r Release, path string, progress func(api.InstallProgress)) (string, error) {
	want, err := checksum(r.SHA256)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(r.Stall, func() { cancel(fmt.Errorf("nothing came for %s", r.Stall)) })
	defer stall.Stop()

	source, total, err := open(ctx, r.Source)
	if err != nil {
		return "", err
	}
	defer source.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	defer file.Close()

	hash := sha256.New()
	step := api.InstallProgress{Stage: api.InstallDownloading, Total: total}
	var told time.Time
	for buf := make([]byte, 256<<10); ; {
		if time.Since(told) >= progressEvery {
			progress(step)
			told = time.Now()
		}
		n, err := source.Read(buf)
		stall.Reset(r.Stall)
		if _, err := io.MultiWriter(file, hash).Write(buf[:n]); err != nil {
			return "", err
		}
		step.Bytes += int64(n)
		if errors.Is(err, io.EOF) {
			break
		} else if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return "", fmt.Errorf("the download was cut after %s: %w; try again", api.FormatSize(step.Bytes), err)
		}
	}
	step.Stage, step.Total = api.InstallVerifying, step.Bytes
	progress(step)
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return "", fmt.Errorf("wrong checksum: the file's SHA-256 is %s, not %s; it is damaged, or another version", got, want)
	}
	return want, file.Sync()
}

// checksum reads a SHA-256 as people paste it: in either case, after "sha256:", or as a line from sha256sum.
func checksum(text string) (string, error) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:"))
	if len(words) == 0 {
		return "", api.Errorf(api.Invalid, `there is no checksum to check it by; add "sha256" to its manifest entry, or pass --sha256`)
	}
	if sum, err := hex.DecodeString(words[0]); err != nil || len(sum) != sha256.Size {
		return "", api.Errorf(api.Invalid, "the checksum %.80q is not a SHA-256, which has 64 hex digits", words[0])
	}
	return words[0], nil
}

// open returns a source's bytes, and their number if it is known.
func open(ctx context.Context, source string) (io.ReadCloser, int64, error) {
	if filepath.IsAbs(source) {
		return openFile(source)
	}
	u, err := url.Parse(source)
	if err == nil && u.Scheme == "file" {
		return openFile(filepath.FromSlash(u.Path))
	} else if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, 0, api.Errorf(api.Invalid, "its source is neither an http, https or file URL nor an absolute path")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, 0, err
	}
	// The checksum is of the file as it is stored, so a .gz must not be unpacked on the way.
	request.Header.Set("Accept-Encoding", "identity")
	request.Close = true
	shown := u.Scheme + "://" + u.Host + u.Path // the rest may be a credential
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot download %s: %w", shown, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, 0, fmt.Errorf("cannot download %s: the server answered %s", shown, api.OneLine(response.Status))
	}
	return response.Body, max(0, response.ContentLength), nil
}

func openFile(path string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, api.Errorf(api.Invalid, "%s is not a file; give the program itself, or a zip or tar archive", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}
