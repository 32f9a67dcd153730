package api

// Routes that start and end processes.
const (
	Start      Call[StartRequest, Result]     = "/v1/processes/start"
	Exec       Call[ExecRequest, ExecResult]  = "/v1/processes/exec"
	Abandon    Call[AbandonRequest, Empty]    = "/v1/processes/abandon"
	Stop       Call[StopRequest, StopResult]  = "/v1/processes/stop"
	Restart    Call[RestartRequest, Result]   = "/v1/processes/restart"
	Keep       Call[Target, Process]          = "/v1/processes/keep"
	Background Call[Target, Process]          = "/v1/processes/background"
	Prune      Call[PruneRequest, ListResult] = "/v1/processes/prune"
)

// Routes that look at processes and talk to them.
const (
	List    Call[ListRequest, ListResult] = "/v1/processes/list"
	Show    Call[Target, Detail]          = "/v1/processes/show"
	Read    Call[ReadRequest, Result]     = "/v1/processes/read"
	Wait    Call[WaitRequest, WaitResult] = "/v1/processes/wait"
	Input   Call[InputRequest, Result]    = "/v1/processes/input"
	Resize  Call[ResizeRequest, Empty]    = "/v1/processes/resize"
	Monitor Call[MonitorRequest, Result]  = "/v1/processes/monitor"
	Tail    Call[TailRequest, TailResult] = "/v1/files/tail"
	Logs    Stream[LogsRequest, Chunk]    = "/v1/processes/logs"
	Screens Stream[Target, Screen]        = "/v1/processes/screen"
	Watch   Stream[WatchRequest, Change]  = "/v1/processes/watch"
)

// Routes for leases, events and interrupts.
const (
	Hold      Stream[LeaseRequest, Lease]             = "/v1/leases/hold"
	Ack       Call[Receipt, Empty]                    = "/v1/leases/ack"
	Events    Stream[EventsRequest, Event]            = "/v1/events"
	Interrupt Call[InterruptRequest, InterruptResult] = "/v1/interrupt"
)

// Routes for the daemon itself.
const (
	DaemonStatus  Call[Empty, Status]          = "/v1/daemon/status"
	DaemonRestart Call[Empty, Empty]           = "/v1/daemon/restart"
	DaemonStop    Call[ShutdownRequest, Empty] = "/v1/daemon/stop"
)
