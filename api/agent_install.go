package api

// AgentInstallRequest installs an agent's program, or updates it.
type AgentInstallRequest struct {
	ID string `json:"id"`
	// From is a URL or an absolute path, in place of the manifest's download.
	// With it, an agent that is not in the manifest is added.
	From string `json:"from,omitempty"`
	// SHA256 is in place of the manifest's. One of the two must be there.
	SHA256 string `json:"sha256,omitempty"`
}

// InstallStage is how far an install has come.
type InstallStage string

// The stages, in order. An install ends with one of the last two.
const (
	InstallDownloading InstallStage = "downloading"
	InstallVerifying   InstallStage = "verifying"
	InstallReplacing   InstallStage = "installing"
	InstallDone        InstallStage = "done"
	InstallFailed      InstallStage = "failed"
)

// InstallProgress is one step of an install.
type InstallProgress struct {
	Stage InstallStage `json:"stage"`
	Bytes int64        `json:"bytes"`
	// Total is 0 if the size is not known.
	Total int64  `json:"total"`
	Error string `json:"error,omitempty"`
	// Warning, on the last step, is a doubt about an install that has succeeded.
	Warning string `json:"warning,omitempty"`
}

// AgentImportRequest adds the servers of a host's MCP config to the manifest.
type AgentImportRequest struct {
	// Path is absolute, or relative to the origin's directory.
	Path string `json:"path"`
	// Shared marks the servers as shared by all their clients.
	Shared bool `json:"shared,omitempty"`
	// Replace overwrites entries with the same id, which are otherwise skipped.
	Replace bool    `json:"replace,omitempty"`
	DryRun  bool    `json:"dry_run,omitempty"`
	Origin  *Origin `json:"origin,omitempty"`
}

// AgentImportResult accounts for every server in the file.
type AgentImportResult struct {
	Manifest string           `json:"manifest"`
	Imported []ImportedServer `json:"imported"`
	Skipped  []SkippedServer  `json:"skipped"`
}

// ImportedServer is a server that is now an agent.
type ImportedServer struct {
	// Name is the server's name in the file, and ID the agent's.
	Name string `json:"name"`
	ID   string `json:"id"`
	// Notes say what is left for the person to do, such as a variable to set.
	Notes []string `json:"notes,omitempty"`
}

// SkippedServer is a server that was not imported, and why.
type SkippedServer struct {
	Name   string `json:"name"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}
