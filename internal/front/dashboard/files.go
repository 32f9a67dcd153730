package dashboard

import (
	"bytes"
	"embed"
	"net/http"
	"path"

	"github.com/tend/tend/page"
)

// Files are served at their paths in the repository, so that their imports work in both places.

//go:embed ui
var uiFiles embed.FS

func serveIndex(w http.ResponseWriter, r *http.Request) {
	index, err := uiFiles.ReadFile("ui/index.html")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(bytes.ReplaceAll(index, []byte(`"FILES/`), []byte(`"/files/`+tokenOf(r)+"/")))
}

func servePageFile(w http.ResponseWriter, r *http.Request) { serveFile(w, r, page.Files) }

func serveUIFile(w http.ResponseWriter, r *http.Request) { serveFile(w, r, uiFiles) }

func serveFile(w http.ResponseWriter, r *http.Request, files embed.FS) {
	name := r.PathValue("path")
	// Not the system's table of types, which on Windows can call a script plain text.
	kind := map[string]string{".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}[path.Ext(name)]
	data, err := files.ReadFile(name)
	if err != nil || kind == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	_, _ = w.Write(data)
}
