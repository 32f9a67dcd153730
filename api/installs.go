package api

// Routes for installs that go on when their caller has gone, unlike that of [AgentInstall].
// Their progress comes as [EventInstallProgress].
const (
	InstallBegin  Call[AgentTarget, Empty]       = "/v1/installs/begin"
	InstallCancel Call[AgentTarget, Empty]       = "/v1/installs/cancel"
	InstallList   Call[Empty, InstallListResult] = "/v1/installs/list"
)

// InstallListResult holds, by agent, the last step of the last install that [InstallBegin] began.
type InstallListResult struct {
	Installs map[string]InstallProgress `json:"installs"`
}
