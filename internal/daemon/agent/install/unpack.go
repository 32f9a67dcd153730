package install

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unpack turns a download into the new contents of an agent's folder, at dir, and lists its files.
func unpack(download, dir, binary string) ([]string, error) {
	scratch := dir + ".unpacked"
	if err := extract(download, scratch, binary); err != nil {
		return nil, err
	}
	// Archives often wrap everything in one folder that is named for the version.
	top := scratch
	if entries, _ := os.ReadDir(top); len(entries) == 1 && entries[0].IsDir() && exists(filepath.Join(top, entries[0].Name(), binary)) {
		top = filepath.Join(top, entries[0].Name())
	}
	if err := os.Rename(top, dir); err != nil {
		return nil, err
	}

	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var files []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if name == receiptName {
			return root.Remove(name)
		}
		if _, err := root.Stat(name); err != nil {
			return fmt.Errorf("the archive's link %q leads outside the agent's folder, or nowhere", name)
		}
		files = append(files, filepath.FromSlash(name))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if info, err := root.Stat(binary); err != nil || info.IsDir() {
		return nil, fmt.Errorf(`the archive has no file %q; correct "binaries" in the manifest`, binary)
	}
	return files, root.Chmod(binary, 0o755)
}

// extract tells a zip, tar or gzip file by its contents. Anything else is the program itself.
func extract(download, dir, binary string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := os.Open(download)
	if err != nil {
		return err
	}
	defer file.Close()

	in := bufio.NewReader(file)
	begins := func(at int, magic string) bool {
		head, _ := in.Peek(at + len(magic))
		return len(head) > at && bytes.Equal(head[at:], []byte(magic))
	}
	if ext := filepath.Ext(binary); begins(0, "PK\x03\x04") && ext != ".jar" && ext != ".pyz" {
		return extractZip(root, download)
	}
	if begins(0, "\x1f\x8b") {
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		in = bufio.NewReader(inflated)
	}
	if begins(257, "ustar") {
		return extractTar(root, in)
	}
	return place(root, member{name: binary, mode: 0o755, data: in})
}

// member is a file, folder or link of an archive.
type member struct {
	name string
	mode fs.FileMode
	data io.Reader
	// target is that of a symbolic link, or if mode doesn't say so, of a hard one.
	target string
}

func extractTar(root *os.Root, in io.Reader) error {
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := place(root, member{header.Name, header.FileInfo().Mode(), archive, header.Linkname}); err != nil {
			return err
		}
	}
}

func extractZip(root *os.Root, path string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if strings.HasPrefix(file.Name, "__MACOSX/") {
			continue
		}
		data, err := file.Open()
		if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		m := member{name: strings.ReplaceAll(file.Name, `\`, "/"), mode: file.Mode(), data: data}
		if m.mode&fs.ModeSymlink != 0 {
			target, _ := io.ReadAll(io.LimitReader(data, 4096))
			m.target = string(target)
		}
		if err := errors.Join(place(root, m), data.Close()); err != nil {
			return err
		}
	}
	return nil
}

// place creates one member. root refuses whatever would pass through a link to the outside.
func place(root *os.Root, m member) error {
	name := filepath.FromSlash(m.name)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the archive's path %q leads outside the agent's folder", m.name)
	}
	if m.mode.IsDir() || strings.HasSuffix(m.name, "/") {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return fmt.Errorf("the archive's path %q cannot be made inside the agent's folder: %w", m.name, err)
	}
	switch {
	case m.mode&fs.ModeSymlink != 0:
		return root.Symlink(m.target, name)
	case m.target != "":
		return root.Link(filepath.FromSlash(m.target), name)
	case !m.mode.IsRegular():
		return fmt.Errorf("the archive's %q is neither a file, a folder nor a link", m.name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, m.mode.Perm()&0o755|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, m.data)
	return errors.Join(err, file.Close())
}
