package registry

import "unicode/utf8"

// rawPaths stores a definition's paths as bytes when they aren't UTF-8, since JSON would change them.
type rawPaths struct {
	Workspace []byte `json:"workspace"`
	Cwd       []byte `json:"cwd"`
}

// keepRawPaths restores the paths of a definition that was stored, and readies those of a new one to be.
func (d *Definition) keepRawPaths() {
	if raw := d.RawPaths; raw != nil {
		d.Workspace, d.Cwd = string(raw.Workspace), string(raw.Cwd)
	} else if !utf8.ValidString(d.Workspace) || !utf8.ValidString(d.Cwd) {
		d.RawPaths = &rawPaths{[]byte(d.Workspace), []byte(d.Cwd)}
	}
}
