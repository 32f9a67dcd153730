package api

// AgentLeave says that the host of a connection with a grace time has ended, rather than been cut off.
const AgentLeave Call[AgentConnectRequest, Empty] = "/v1/agents/leave"
