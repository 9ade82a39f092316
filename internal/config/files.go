package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 10

// CheckPath refuses a path that is empty or holds a control character.
func CheckPath(path string) error {
	switch {
	case strings.TrimSpace(path) == "":
		return errors.New("the path is empty: name a file")
	case strings.ContainsFunc(path, unicode.IsControl):
		return errors.New(`the path holds a control character: in JSON, write each \ as \\`)
	}
	return nil
}

// readText returns a small file as UTF-8 with Unix line ends, whichever editor
// wrote it. Its errors leave it to the caller to name the file.
func readText(path string) (string, error) {
	if err := CheckPath(path); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(data) > maxFileSize {
		return "", errors.New("it is larger than 64 KiB, which no file of settings is: check the path")
	}
	if data, _, err = transform.Bytes(utf.BOMOverride(transform.Nop), data); err != nil {
		return "", fmt.Errorf("save it as UTF-8: %w", err)
	}
	if strings.ContainsRune(string(data), 0) {
		return "", errors.New("it is not text, or is UTF-16 without a byte order mark: save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// WriteFile replaces a file in one step, so that a crash leaves the old one or
// the new one. It writes through a symbolic link.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
