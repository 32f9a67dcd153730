package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tend/tend/internal/text/digest"
)

// maxSaved bounds the saved output that a hook reads, so that the model is not kept waiting.
const maxSaved = 256 << 20

// digested returns a shell tool's response with a digest in place of the output that the
// host has cut. It returns nil unless the host has saved the whole output in a file.
// Every other field stays as it is, and so does whatever they say of the exit.
func digested(response json.RawMessage) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	var path string
	if json.Unmarshal(response, &fields) != nil || json.Unmarshal(fields["persistedOutputPath"], &path) != nil {
		return nil
	}
	text, err := summarize(path)
	if err != nil {
		return nil
	}
	// While it names the file, Claude Code shows only the first 2 KB of the output.
	delete(fields, "persistedOutputPath")
	delete(fields, "persistedOutputSize")
	fields["stdout"], _ = json.Marshal(fmt.Sprintf("%s\n[tend's digest, with errors kept. The whole output is in %s, where a cursor is a byte offset.]", text, path))
	return fields
}

func summarize(path string) (string, error) {
	// Look before opening, which would block on a named pipe.
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxSaved {
		return "", errors.New("not a file of a usable size")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	log := digest.Log{Source: savedOutput{file}, Secrets: digest.NewSecrets(os.Environ()), End: info.Size(), Final: true}
	result, err := log.Summarize(0, digest.Options{})
	return result.Text, err
}

type savedOutput struct{ file *os.File }

func (s savedOutput) Read(p []byte, off int64) (n int, at int64, err error) {
	if n, err = s.file.ReadAt(p, off); errors.Is(err, io.EOF) {
		err = nil
	}
	return n, off, err
}
