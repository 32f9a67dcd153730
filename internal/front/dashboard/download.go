package dashboard

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"

	"github.com/tend/tend/api"
)

// serveLog sends all that is retained of a log, cleaned and masked, as a file.
func (s *site) serveLog(w http.ResponseWriter, r *http.Request) {
	began := false
	for value, err := range s.forward(r.Context(), string(api.Logs), api.Caller{}, api.LogsRequest{Name: r.URL.Query().Get("id"), Format: api.LogText}) {
		var frame api.Frame[api.Chunk]
		if err == nil {
			err = json.Unmarshal(value, &frame)
		}
		if frame.Error != nil {
			err = frame.Error
		}
		switch {
		case err != nil && began:
			panic(http.ErrAbortHandler) // so that the browser does not take half a log for the whole
		case err != nil:
			http.Error(w, err.Error(), api.KindOf(err).HTTPStatus())
			return
		case frame.Item == nil:
			return
		}
		chunk := frame.Item
		if !began {
			began = true
			name := "output"
			if chunk.Process != nil {
				name = chunk.Process.Name
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".log"}))
		}
		if chunk.Lost > 0 {
			fmt.Fprintf(w, "[%s of output is no longer kept]\n", api.FormatSize(chunk.Lost))
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return
		}
	}
}
