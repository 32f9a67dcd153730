package api

// Routes for the processes that a Procfile or tend.toml declares.
const (
	PlanUp Call[ProjectRequest, ProjectPlan] = "/v1/projects/plan"
	Up     Call[UpRequest, UpResult]         = "/v1/projects/up"
	Down   Call[DownRequest, StopResult]     = "/v1/projects/down"

	ListDeclared Call[ProjectRequest, DeclaredList]       = "/v1/projects/declared"
	ProjectEnv   Call[ProjectRequest, ProjectEnvironment] = "/v1/projects/env"
)

// PortAuto is the Port of a [Spec] that asks for a free one that stays the same for its name and workspace.
const PortAuto = "auto"

// Keys of a declared process's metadata.
const (
	// MetadataProject holds its project file's path.
	MetadataProject = "project"
	// MetadataOneshot is true for a task, whose exit with code 0 is its success.
	MetadataOneshot = "oneshot"
)

// ProjectRequest picks a project, and some of its processes. Relative paths start from the caller's directory.
type ProjectRequest struct {
	// File is by default the nearest tend.toml, Procfile or Procfile.dev, up to the workspace's folder.
	File string `json:"file,omitempty"`
	// Names are taken with what they depend on. The default is every process.
	Names []string `json:"names,omitempty"`
	// EnvFiles are read in place of the project's own.
	EnvFiles []string `json:"env_files,omitempty"`
	// Port moves the project's first PORT there, for later starts too.
	Port   int     `json:"port,omitempty"`
	Origin *Origin `json:"origin,omitempty"`
	// Dir stands in for the caller's directory.
	Dir string `json:"dir,omitempty"`
}

// ProjectPlan is what an [Up] would start, each process after its dependencies. Asking for it claims no port.
type ProjectPlan struct {
	File      string     `json:"file"`
	Processes []Declared `json:"processes"`
	Notes     []string   `json:"notes,omitempty"`
}

// Declared is a process of a project file.
type Declared struct {
	Name    string `json:"name"`
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	// Env holds only what tend adds to the caller's environment. It is empty in a [DeclaredList].
	Env map[string]string `json:"env"`
	// The rest is set only there. Port is its PORT, and URL its address on the proxy, if it asks for one.
	Port    int    `json:"port,omitempty"`
	URL     string `json:"url,omitempty"`
	Oneshot bool   `json:"oneshot,omitempty"`
}

// DeclaredList holds the declared processes that an [Up] would start now, with their commands masked.
type DeclaredList struct {
	// File is empty if the caller's directory has no project, or Notes say what is wrong with it.
	File      string     `json:"file,omitempty"`
	Processes []Declared `json:"processes"`
	Notes     []string   `json:"notes,omitempty"`
}

// ProjectEnvironment is what a project adds to the caller's environment: for all of its
// processes, or for the one that the request names. Its secrets are not masked.
type ProjectEnvironment struct {
	File  string            `json:"file"`
	Env   map[string]string `json:"env"`
	Notes []string          `json:"notes,omitempty"`
}

// UpRequest starts those of a project's processes that are not live.
type UpRequest struct {
	ProjectRequest
	// Keep is as in [StartRequest].
	Keep bool `json:"keep,omitempty"`
	// Wait bounds the wait for every process to have started, and to be ready if it has a readiness.
	Wait Duration `json:"wait_seconds,omitempty"`
	// MaxBytes bounds the output in each result.
	MaxBytes int `json:"max_bytes,omitempty"`
}

// UpResult holds what a start answered for each process, in the order of starting.
type UpResult struct {
	File    string   `json:"file"`
	Results []Result `json:"results"`
	Notes   []string `json:"notes,omitempty"`
	// Done names the oneshots that were not run, since they have succeeded under the stack that is live.
	Done []string `json:"done,omitempty"`
	// Delivery holds the lease's events. Its receipt leaves all output unread.
	Delivery
}

// DownRequest stops declared processes, each before what it depends on.
// It does not read the project file, which may have changed or gone.
type DownRequest struct {
	// File is as in [ProjectRequest]. Where there is none, or the caller is outside the workspace, every project of the workspace is stopped.
	File string `json:"file,omitempty"`
	// Names are names or ids. The default is all of the project's.
	Names []string `json:"names,omitempty"`
	// AfterEndOf first waits until one of these processes has ended, other than a oneshot
	// that succeeded. Only Names are then stopped. The wait ends with the call.
	AfterEndOf []string `json:"after_end_of,omitempty"`
	// Force skips the grace time.
	Force  bool    `json:"force,omitempty"`
	Origin *Origin `json:"origin,omitempty"`
}
