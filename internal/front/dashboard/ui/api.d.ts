// Generated from package api by `go run ./tools/docgen`. Change the code, not this file.

/** The routes that answer with one value. */
export interface Calls {
  "/v1/processes/abandon": { request: AbandonRequest; result: Empty };
  "/v1/processes/stop": { request: StopRequest; result: StopResult };
  "/v1/processes/keep": { request: Target; result: Process };
  "/v1/processes/background": { request: Target; result: Process };
  "/v1/processes/prune": { request: PruneRequest; result: ListResult };
  "/v1/processes/list": { request: ListRequest; result: ListResult };
  "/v1/processes/show": { request: Target; result: Detail };
  "/v1/processes/read": { request: ReadRequest; result: Result };
  "/v1/processes/wait": { request: WaitRequest; result: WaitResult };
  "/v1/processes/input": { request: InputRequest; result: Result };
  "/v1/processes/resize": { request: ResizeRequest; result: Empty };
  "/v1/processes/monitor": { request: MonitorRequest; result: Result };
  "/v1/files/tail": { request: TailRequest; result: TailResult };
  "/v1/processes/read-merged": { request: ReadMergedRequest; result: MergedResult };
  "/v1/leases/ack": { request: Receipt; result: Empty };
  "/v1/interrupt": { request: InterruptRequest; result: InterruptResult };
  "/v1/daemon/status": { request: Empty; result: Status };
  "/v1/daemon/restart": { request: Empty; result: Empty };
  "/v1/daemon/stop": { request: ShutdownRequest; result: Empty };
  "/v1/processes/history": { request: Target; result: History };
  "/v1/processes/front": { request: Target; result: Process };
  "/v1/budget/status": { request: Empty; result: Budget };
  "/v1/budget/await": { request: ShellCommand; result: TurnResult };
  "/v1/budget/end": { request: ShellCommand; result: Empty };
  "/v1/agents/list": { request: Empty; result: AgentListResult };
  "/v1/agents/reload": { request: Empty; result: AgentListResult };
  "/v1/agents/show": { request: AgentTarget; result: Agent };
  "/v1/agents/start": { request: AgentStartRequest; result: Agent };
  "/v1/agents/restart": { request: AgentStartRequest; result: Agent };
  "/v1/agents/stop": { request: AgentStopRequest; result: AgentListResult };
  "/v1/agents/configure": { request: AgentConfigureRequest; result: Agent };
  "/v1/agents/call": { request: AgentCallRequest; result: AgentCallResult };
  "/v1/agents/leave": { request: AgentConnectRequest; result: Empty };
  "/v1/agents/crashes": { request: AgentTarget; result: AgentCrashesResult };
  "/v1/agents/import": { request: AgentImportRequest; result: AgentImportResult };
  "/v1/agents/uninstall": { request: AgentTarget; result: Agent };
  "/v1/installs/begin": { request: AgentTarget; result: Empty };
  "/v1/installs/cancel": { request: AgentTarget; result: Empty };
  "/v1/installs/list": { request: Empty; result: InstallListResult };
  "/v1/notifications/list": { request: Empty; result: NotificationListResult };
  "/v1/notifications/clear": { request: ClearRequest; result: ClearResult };
  "/v1/notifications/read": { request: MarkReadRequest; result: Empty };
  "/v1/notifications/respond": { request: RespondRequest; result: Notification };
  "/v1/notifications/forget": { request: ForgetRequest; result: ForgetResult };
  "/v1/processes/start": { request: StartRequest; result: Result };
  "/v1/processes/exec": { request: ExecRequest; result: ExecResult };
  "/v1/processes/restart": { request: RestartRequest; result: Result };
  "/v1/projects/plan": { request: ProjectRequest; result: ProjectPlan };
  "/v1/projects/up": { request: UpRequest; result: UpResult };
  "/v1/projects/down": { request: DownRequest; result: StopResult };
  "/v1/projects/declared": { request: ProjectRequest; result: DeclaredList };
  "/v1/projects/env": { request: ProjectRequest; result: ProjectEnvironment };
  "/v1/processes/resume": { request: ResumeRequest; result: ResumeResult };
  "/v1/events/wake": { request: WakeRequest; result: WakeResult };
  "/v1/metrics": { request: Empty; result: Metrics };
  "/v1/hosts/attach": { request: AttachRequest; result: AttachResult };
  "/v1/hosts/hook": { request: HookRequest; result: HookResult };
  "/v1/hosts/call": { request: ToolCall; result: ToolCall };
  "/v1/hosts/ack": { request: HookReceipts; result: Empty };
  "/v1/ui/open": { request: UIRequest; result: UI };
  "/v1/ui/close": { request: UICloseRequest; result: Empty };
}

/** The routes that answer with one Frame a line. */
export interface Streams {
  "/v1/processes/logs": { request: LogsRequest; item: Chunk };
  "/v1/processes/merged-logs": { request: MergedLogsRequest; item: MergedChunk };
  "/v1/processes/lines": { request: LinesRequest; item: LineBatch };
  "/v1/processes/search": { request: SearchRequest; item: SearchStep };
  "/v1/processes/screen": { request: Target; item: Screen };
  "/v1/processes/watch": { request: WatchRequest; item: Change };
  "/v1/leases/hold": { request: LeaseRequest; item: Lease };
  "/v1/events": { request: EventsRequest; item: Event };
  "/v1/agents/install": { request: AgentInstallRequest; item: InstallProgress };
}

/** A Frame is one line of a stream: an item, or the error or end that closes it. A stream that stops without either was cut, and may be resumed. */
export interface Frame<Item = unknown> {
  item?: Item;
  error?: Error;
  end?: boolean;
}

/** AbandonRequest stops the foreground command of a cancelled Exec call. */
export interface AbandonRequest {
  request: string;
}

/** Agent is an entry of the manifest with its settings and status. Its environment is never returned. */
export interface Agent {
  installed: boolean;
  running: boolean;
  /** PID and Uptime are nil unless it is running. */
  pid: number | null;
  uptime: Duration | null;
  /** MemoryMB is what the agent said in its last answer to a ping, if it did. */
  memoryMB: number | null;
  /** Healthy is set while it is running and has not missed too many pings in a row. */
  healthy: boolean;
  id: string;
  name: string;
  description: string;
  version: string;
  language?: string;
  icon?: string;
  categories?: string[];
  capabilities?: AgentCapability[];
  size_bytes?: number;
  tools_count?: number;
  requires_admin?: boolean;
  protocol: Protocol;
  shared: boolean;
  /** Installable is set if the manifest has a download for this platform. */
  installable: boolean;
  /** InstalledVersion is the version that tend installed, if it did. */
  installed_version?: string;
  /** Unlisted is set on an agent that runs but has left the manifest. */
  unlisted?: boolean;
  auto_start: boolean;
  restart_on_crash: boolean;
  log_level?: string;
  /** Process is the id of its process, live or ended, for Logs and Show. With it come State, Restarts and Exit. All are empty if it has never run. */
  process?: string;
  state?: State;
  restarts: number;
  exit?: Exit;
  /** Clients counts the hosts that are connected to it, or each to a copy of their own. */
  clients: number;
}

/** AgentCallRequest makes one JSON-RPC call. The agent is started if need be, unless a person or the crash limit stopped it. A call is never made twice. */
export interface AgentCallRequest {
  id: string;
  method: string;
  /** Params is an object or an array; {} if empty. */
  params?: unknown;
  /** Timeout is the call_timeout setting if 0. */
  timeout_seconds?: Duration;
  origin?: Origin;
}

/** AgentCallResult is the agent's reply: a result or an error. For a caller with a lease, secrets of the agent's environment are masked in it. */
export interface AgentCallResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  result?: unknown;
  error?: RPCError;
}

/** AgentCapability is something that an agent says it can do. */
export interface AgentCapability {
  name: string;
  description?: string;
  long_running?: boolean;
}

/** AgentConfigureRequest changes the settings that it names, in tray-config.json. */
export interface AgentConfigureRequest {
  id: string;
  auto_start?: boolean;
  restart_on_crash?: boolean;
  log_level?: string;
  origin?: Origin;
}

/** AgentConnectRequest joins a host to an agent. */
export interface AgentConnectRequest {
  id: string;
  origin?: Origin;
  /** Connection is a random name that the caller keeps when it connects again after a cut. */
  connection: string;
  /** Session is nil the first time, and after a cut is what the host had set up. */
  session?: MCPSession;
  /** Grace is how long the host's own copy outlasts a cut, for a link that may drop. It is at most an hour. */
  grace_seconds?: Duration;
}

/** AgentCrashesResult holds crashes, oldest first. */
export interface AgentCrashesResult {
  crashes: Crash[] | null;
}

/** AgentImportRequest adds the servers of a host's MCP config to the manifest. */
export interface AgentImportRequest {
  /** Path is absolute, or relative to the origin's directory. */
  path: string;
  /** Shared marks the servers as shared by all their clients. */
  shared?: boolean;
  /** Replace overwrites entries with the same id, which are otherwise skipped. */
  replace?: boolean;
  dry_run?: boolean;
  origin?: Origin;
}

/** AgentImportResult accounts for every server in the file. */
export interface AgentImportResult {
  manifest: string;
  imported: ImportedServer[] | null;
  skipped: SkippedServer[] | null;
}

/** AgentInstallRequest installs an agent's program, or updates it. */
export interface AgentInstallRequest {
  id: string;
  /** From is a URL or an absolute path, in place of the manifest's download. With it, an agent that is not in the manifest is added. */
  from?: string;
  /** SHA256 is in place of the manifest's. One of the two must be there. */
  sha256?: string;
}

/** AgentListResult holds agents in the manifest's order. */
export interface AgentListResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  agents: Agent[] | null;
  /** Manifest is the path of the manifest, which need not exist. */
  manifest: string;
  /** Problems are entries that cannot be used, each as "file:line: cause". */
  problems?: string[];
}

/** AgentStartRequest starts or restarts an agent. Starting a running one returns it. */
export interface AgentStartRequest {
  id: string;
  /** Origin, if nil, is that of whoever last configured or started the agent, else the keeper's. */
  origin?: Origin;
}

/** AgentStopRequest stops agents, and the copies that connected hosts have of them, in parallel. */
export interface AgentStopRequest {
  ids?: string[];
  all?: boolean;
  /** Force skips the request to shut down, and the grace time. */
  force?: boolean;
}

/** AgentTarget names an agent. For AgentCrashes, none means all. */
export interface AgentTarget {
  id: string;
}

/** Answer is the answer to a permission request. */
export type Answer = "allow" | "deny" | (string & {});

/** AttachRequest says whose the caller's lease is, so that the same agent's hooks can carry its events. */
export interface AttachRequest {
  /** Host is the pid of the host, and Boot names the machine, boot and PID namespace in which it has that pid. */
  host: number;
  boot: string;
  /** Session is the host's id of the conversation, if it gives one. */
  session?: string;
  /** Agent is the host's id of a subagent. It is empty for the main agent. */
  agent?: string;
  /** Client is the name that the host gave in its MCP handshake. */
  client: string;
  /** Adopt is the pid of the caller, if what the host's own shell spawns is to be listed, and stopped after it. */
  adopt?: number;
  /** Grace is how long that may outlive the host. */
  grace_seconds?: Duration;
}

/** AttachResult says whether the host was adopted, and if it was asked for and was not, why. */
export interface AttachResult {
  adopted: boolean;
  reason?: string;
}

/** A Bucket counts the waits that took at most UpTo. */
export interface Bucket {
  up_to_seconds: Duration;
  count: number;
}

/** Budget is what the jobs of all workspaces may take together, what they take, and who waits. */
export interface Budget {
  enabled: boolean;
  memory_bytes: number;
  cpus: number;
  /** UsedMemoryBytes and UsedCPUs are what all of tend's trees take now. */
  used_memory_bytes: number;
  used_cpus: number;
  /** ClaimedMemoryBytes adds what the running jobs are expected to take yet. */
  claimed_memory_bytes: number;
  machine: Capacity;
  /** Running holds the jobs that are known to be heavy, and Waiting those that don't fit yet, next first. */
  running: Job[] | null;
  waiting: Job[] | null;
  /** Queues holds those that are in use or in the settings, by name. */
  queues: Queue[] | null;
}

/** Capacity describes the machine, or the container if that has a lower limit. */
export interface Capacity {
  memory_bytes: number;
  available_memory_bytes: number;
  cpus: number;
}

/** Change is one step of a watch. Changes in quick succession come as one. */
export interface Change {
  /** Reset says that Processes is the whole list, as it is first and after a reconnection. */
  reset?: boolean;
  processes: Process[] | null;
  removed?: string[];
}

/** Chunk is one piece of a log. */
export interface Chunk {
  /** Lost counts the bytes before Data that are gone or were skipped. */
  lost?: number;
  data?: string;
  /** Cursor resumes the stream after this chunk. */
  cursor: number;
  /** Process is set on the first and last chunks. If it has not ended on the last chunk of a foreground stream, it has moved to the background. */
  process?: Process;
  /** Interrupted is set on that last chunk if an interrupt moved it, rather than Background. */
  interrupted?: boolean;
  /** Notes say why output was lost, where there is more to say than the log's limit. */
  notes?: string[];
}

/** ClearRequest deletes notifications; with no IDs, all but the requests that wait for an answer. */
export interface ClearRequest {
  ids?: string[];
}

/** ClearResult holds the ids of the notifications that were deleted. */
export interface ClearResult {
  cleared: string[] | null;
}

/** Crash is an entry of crash-log.json. */
export interface Crash {
  agentId: string;
  /** One of ExitCode and Signal is nil. */
  exitCode: number | null;
  signal: string | null;
  timestamp: string;
}

/** Declared is a process of a project file. */
export interface Declared {
  name: string;
  command: string;
  cwd: string;
  /** Env holds only what tend adds to the caller's environment. It is empty in a DeclaredList. */
  env: Record<string, string> | null;
  /** The rest is set only there. Port is its PORT, and URL its address on the proxy, if it asks for one. */
  port?: number;
  url?: string;
  oneshot?: boolean;
}

/** DeclaredList holds the declared processes that an Up would start now, with their commands masked. */
export interface DeclaredList {
  /** File is empty if the caller's directory has no project, or Notes say what is wrong with it. */
  file?: string;
  processes: Declared[] | null;
  notes?: string[];
}

/** Detail is a process with its tree. */
export interface Detail {
  id: string;
  name: string;
  kind: Kind;
  workspace: string;
  owner: string;
  capability: string;
  description: string;
  metadata: Metadata | null;
  command: string;
  cwd: string;
  pid: number;
  state: State;
  ready: boolean;
  /** PortClosed is set while a server that was ready runs on without its port. */
  port_closed?: boolean;
  /** Verdict is set for a live watcher. It is that of its last cycle, and unknown while one is under way. */
  verdict?: Verdict;
  /** Healthy is nil unless the process has a health check that has given an answer. */
  healthy?: boolean;
  waiting_for_input: Waiting;
  /** HiddenInput is set at a prompt that does not echo, as for a password. */
  hidden_input?: boolean;
  ports: number[] | null;
  /** Leftovers are members of the tree that outlived its first process. */
  leftovers: number[] | null;
  lifetime: Lifetime;
  /** EndsAt is set once every lease that holds the process has gone: it is then stopped at this time. */
  ends_at?: string;
  /** Mine is set if the caller's lease started or reused the process. */
  mine?: boolean;
  /** Foreground is set while a call is blocked on the process; see Background. */
  foreground?: boolean;
  monitors?: MonitorStatus[];
  restarts: number;
  started_at: string;
  ended_at: string | null;
  log_path: string;
  /** Exit is set once ended, in backoff, and while watching. */
  exit?: Exit;
  /** Session is the same for the processes of one agent, for as long as it is there, and differs between two of one name. */
  session?: string;
  /** StopCommand is what a stop would run, as it would even after the process has ended. */
  stop_command?: string;
  /** Usage is that of the current or last run, as last measured. Show measures afresh, as List and Watch do when asked to. */
  usage?: Usage;
  /** Cause is the line of a failed run's output that best says why, with its file and line where it has one. */
  cause?: string;
  /** SinceLastRun says which of a failed run's failures are new, which remain and which are gone, if the command's last run failed too. */
  since_last_run?: string;
  status: ProcessStatus;
  /** WaitingFor says why a pending process has yet to run. */
  waiting_for?: string;
  /** DroppedOutput is set if the disk has refused some of this run's output. */
  dropped_output?: DroppedOutput;
  /** Port is the PORT that its spec asked for, whether or not it listens there. */
  port?: number;
  /** URL is its address on the proxy. */
  url?: string;
  /** ReplacedBy is the id of the process that took its place, at a restart that found its settings changed. */
  replaced_by?: string;
  /** Queue is the queue that its runs take turns in. Turn is set while it waits there, or for the budget. */
  queue?: string;
  turn?: Turn;
  /** HealthError is what its health check last said when it failed. It stays until a check passes. */
  health_error?: string;
  /** WorkspaceRemoved is set while it is live and its worktree no longer exists. */
  workspace_removed?: boolean;
  /** KeptWith, in the result of Keep, names the dependencies that were kept with it. */
  kept_with?: string[];
  tree: Member[] | null;
}

/** DownRequest stops declared processes, each before what it depends on. It does not read the project file, which may have changed or gone. */
export interface DownRequest {
  /** File is as in ProjectRequest. Where there is none, or the caller is outside the workspace, every project of the workspace is stopped. */
  file?: string;
  /** Names are names or ids. The default is all of the project's. */
  names?: string[];
  /** AfterEndOf first waits until one of these processes has ended, other than a oneshot that succeeded. Only Names are then stopped. The wait ends with the call. */
  after_end_of?: string[];
  /** Force skips the grace time. */
  force?: boolean;
  origin?: Origin;
}

/** DroppedOutput is what a run wrote and the disk refused, as a full one does. */
export interface DroppedOutput {
  /** Bytes is 0 until the run has ended. */
  bytes: number;
  /** Cause is the system's reason, such as "no space left on device". */
  cause: string;
  /** LastLine is the last line of the output, cleaned and masked, if that was dropped too. */
  last_line?: string;
}

/** Duration is a time.Duration that is a number of seconds in JSON. */
export type Duration = number;

/** Empty is the request or result of a route that has none. */
export interface Empty {
}

/** Error is a failure with a stable kind, and a message that gives cause and remedy. */
export interface Error {
  kind: ErrorKind;
  message: string;
}

/** ErrorKind is the stable part of an error; its message may change. */
export type ErrorKind = "timeout" | "invalid" | "not_found" | "conflict" | "limit" | "forbidden" | "unsupported" | "failed" | "restarting" | "unavailable" | "internal" | (string & {});

/** Event is something that happened to a process. */
export interface Event {
  /** Seq numbers stored events in order. It is 0 for one that is only passed to those listening. */
  seq: number;
  time: string;
  type: EventType;
  workspace: string;
  /** Process and Name are the process's id and name. */
  process?: string;
  name: string;
  /** Agent is the id of the supervised agent, if the event is about one. */
  agent?: string;
  /** Message completes a sentence that begins with Name. */
  message: string;
  exit?: Exit;
  /** Verdict is the new verdict, in an event of that type. */
  verdict?: Verdict;
  /** Lines are the program's own output: a monitor's matches, or a prompt. */
  lines?: Line[];
  /** Dropped counts older matches of this batch; Total, all of the monitor's matches so far. */
  dropped?: number;
  total?: number;
  /** Lost counts the bytes that rotation took before the monitor had searched them. */
  lost?: number;
  /** Retired says that this is the monitor's last event. */
  retired?: boolean;
  /** Data holds what is particular to an agent's event. */
  data?: unknown;
  /** Cause is that of the failed run whose end this is. Like Lines, it is the program's own output. */
  cause?: string;
}

/** EventType says what happened. */
export type EventType = "status_change" | "stdout_message" | "stderr_line" | "install_progress" | "notification" | "notifications_changed" | "started" | "ready" | "exited" | "stopped" | "crashed" | "crash_limit" | "start_failed" | "lost" | "unhealthy" | "prompt" | "match" | "unready" | "restarting" | "position" | "lease_ended" | "verdict" | (string & {});

/** EventsRequest streams the workspace's events, and those of supervised agents. It consumes none. */
export interface EventsRequest {
  /** After is a Seq. If nil, a stream that follows begins now, and another at the oldest stored event. */
  after?: number;
  follow?: boolean;
  everywhere?: boolean;
  /** Undelivered keeps only the events that some agent's lease has yet to be told of. */
  undelivered?: boolean;
}

/** ExecRequest runs a command in the foreground, with stdin at end of file. */
export interface ExecRequest {
  /** Name is as in Spec. A command with none is given a readable one if it moves to the background. */
  name?: string;
  command: string;
  cwd?: string;
  env?: Record<string, string>;
  origin?: Origin;
  /** Timeout stops the command. 0 or less means none. */
  timeout_seconds?: Duration;
  /** Wait is how long until the command moves to the background. */
  wait_seconds: Duration;
  /** MaxBytes is shared by both streams. */
  max_bytes?: number;
  /** ProjectEnv is as in StartRequest. */
  project_env?: boolean;
  /** Queue and Reserve are as in Spec. */
  queue?: string;
  reserve_bytes?: number;
}

/** ExecResult is a command that has ended, or has moved to the background. */
export interface ExecResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  process: Process;
  /** Woke is exit, or why it moved: timeout (the wait's) or interrupted. */
  woke: Woke;
  stdout: string;
  stderr: string;
  /** Cursor is where the output that is not in this result begins. */
  cursor: number;
  notes?: string[];
}

/** Exit is how a run ended. */
export interface Exit {
  /** Code is nil unless the process really returned one. */
  code: number | null;
  /** Signal is a name such as "SIGKILL". */
  signal: string;
  reason: Reason;
  /** By is who asked for the stop. */
  by: string;
  /** Error is why it could not start, the first error of a crash loop, or the figures of a stop for memory. */
  error?: string;
}

/** ForgetRequest drops an agent's remembered answer for Tool, or with none, all of its answers. */
export interface ForgetRequest {
  agent: string;
  tool?: string;
}

/** ForgetResult holds the answers that were dropped. */
export interface ForgetResult {
  forgotten: Remembered[] | null;
}

/** HealthCheck is tried at intervals once a run is ready. Give one of Command, URL and Port. An unhealthy run is restarted if its restart policy allows. */
export interface HealthCheck {
  command?: string;
  url?: string;
  port?: number;
  /** Interval is 10 s by default, Timeout 5 s, and Failures, in a row, 3. */
  interval_seconds?: Duration;
  timeout_seconds?: Duration;
  failures?: number;
}

/** History is the usage of a process's current or last run, oldest first. It has at most 120 points, which grow further apart as the run goes on. */
export interface History {
  points: UsagePoint[] | null;
}

/** HookReceipts holds a receipt for each lease whose events a hook has passed on. */
export interface HookReceipts {
  receipts?: Record<string, Receipt>;
}

/** HookRequest reports a moment. */
export interface HookRequest {
  /** Host is the pid of the host, and Boot names the machine, boot and PID namespace in which it has that pid. */
  host: number;
  boot: string;
  /** Session is the host's id of the conversation, if it gives one. */
  session?: string;
  /** Agent is the host's id of a subagent. It is empty for the main agent. */
  agent?: string;
  moment: Moment;
  /** Call is the id of the tool call, at MomentCall. */
  call?: string;
}

/** HookResult is what the agent is to be told. Its events come again until their receipts are sent to HookAck. */
export interface HookResult {
  receipts?: Record<string, Receipt>;
  /** Running holds the workspace's live processes, at MomentStart and at the first tool after MomentCompact. */
  running?: Process[];
  events?: Event[];
}

/** ImportedServer is a server that is now an agent. */
export interface ImportedServer {
  /** Name is the server's name in the file, and ID the agent's. */
  name: string;
  id: string;
  /** Notes say what is left for the person to do, such as a variable to set. */
  notes?: string[];
}

/** InputRequest types into a process: Data, then Text, then Keys, then the end of file. */
export interface InputRequest {
  name: string;
  /** Data is sent exactly as it is. */
  data?: string;
  /** Text is followed by Enter if Keys is nil. */
  text?: string;
  /** Paste sends Text as a terminal pastes it: with no Enter, and between the marks that the program has asked for. */
  paste?: boolean;
  keys?: string[];
  eof?: boolean;
  /** Wait bounds the wait for the program to prompt again or fall quiet. With 0, nothing is read. */
  wait_seconds?: Duration;
  max_bytes?: number;
}

/** InstallListResult holds, by agent, the last step of the last install that InstallBegin began. */
export interface InstallListResult {
  installs: Record<string, InstallProgress> | null;
}

/** InstallProgress is one step of an install. */
export interface InstallProgress {
  stage: InstallStage;
  bytes: number;
  /** Total is 0 if the size is not known. */
  total: number;
  error?: string;
  /** Warning, on the last step, is a doubt about an install that has succeeded. */
  warning?: string;
}

/** InstallStage is how far an install has come. */
export type InstallStage = "downloading" | "verifying" | "installing" | "done" | "failed" | (string & {});

/** InterruptAction is what to do about a queued message. */
export type InterruptAction = "" | "hold" | "clear" | "status" | (string & {});

/** InterruptRequest releases the workspace's blocked calls. */
export interface InterruptRequest {
  action?: InterruptAction;
  everywhere?: boolean;
  /** Hook says that a host's hook asks. The host may itself be a foreground command, so that leaves alone the run named by Inside, which is the hook's TEND_RUN, and what a person runs on a terminal. */
  hook?: boolean;
  inside?: string;
}

/** InterruptResult says how many calls were released, and whether the flag is set. */
export interface InterruptResult {
  released: number;
  held: boolean;
}

/** Job is a command that holds or awaits a place. */
export interface Job {
  /** ID and Name are its process's. A command of a host's own shell has only a name, for MoveToFront. */
  id?: string;
  name?: string;
  workspace: string;
  owner: string;
  command: string;
  /** MemoryBytes, CPUs and Time are what it is expected to take. Each is 0 if unknown. */
  memory_bytes: number;
  cpus: number;
  time_seconds: Duration;
  /** Since is when it began to run, or to wait. */
  since: string;
  waiting_for?: string;
}

/** Kind is what sort of thing a process is: one of the constants, or the type of a resource. */
export type Kind = "adopted" | "command" | "terminal" | "agent" | "custom" | (string & {});

/** Lease is an open lease. */
export interface Lease {
  id: string;
  /** Inherited names the live processes taken over from a departed lease. */
  inherited?: string[];
}

/** LeaseRequest opens or resumes the lease named by Caller. The lease lasts while the stream is open, and for Grace after that. */
export interface LeaseRequest {
  grace_seconds: Duration;
  /** Agent marks the holder as a model. Its commands get no editor, pager or git prompt; ids of other workspaces look unknown to it; and it takes over what a departed agent with the same owner and workspace left. */
  agent?: boolean;
}

/** Lifetime says whether a process ends with the leases that hold it. */
export type Lifetime = "lease" | "keep" | (string & {});

/** Line is a line of output, and the cursor at which it begins. */
export interface Line {
  cursor: number;
  text: string;
}

/** LineBatch is one step of a stream of lines. */
export interface LineBatch {
  /** Replace counts the last lines of the stream so far that have been redrawn. Lines take their place. */
  replace?: number;
  lines: StyledLine[] | null;
  /** Behind counts the bytes of output that the stream has yet to reach. */
  behind?: number;
}

/** LinesRequest streams a log as a terminal would have shown it: the lines of LogText, with their colours. It moves no lease's place. */
export interface LinesRequest {
  name: string;
  /** The stream begins at the last Tail lines if that is above 0, else with the line at Cursor. */
  tail?: number;
  cursor?: number;
  /** Before ends the stream before the line at this cursor, and Tail counts back from there. */
  before?: number;
  /** Follow goes on until the process has ended. */
  follow?: boolean;
}

/** ListRequest asks for the workspace's processes. */
export interface ListRequest {
  /** All adds the ended ones that have left the list. */
  all?: boolean;
  everywhere?: boolean;
  /** Measure brings the usage of each up to date first. */
  measure?: boolean;
}

/** ListResult holds processes, oldest first. */
export interface ListResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  processes: Process[] | null;
  /** Elsewhere counts the live processes of other workspaces. */
  elsewhere: number;
  /** Strays are orphans that fit no tree. They end at shutdown. */
  strays?: Member[];
}

/** LogFormat says how a log's bytes are sent. */
export type LogFormat = "text" | "masked" | "raw" | "terminal" | (string & {});

/** LogsRequest streams a process's retained output. It moves no lease's place. */
export interface LogsRequest {
  name: string;
  format?: LogFormat;
  /** The stream begins at Cursor, else at the last Tail lines, else at the start. */
  cursor?: number;
  tail?: number;
  /** Grep keeps the lines that match. It needs the text format. */
  grep?: string;
  /** Follow goes on until the process has ended. */
  follow?: boolean;
  /** Foreground also ends the stream when the process moves to the background. */
  foreground?: boolean;
  /** MaxLag, if set, skips ahead whenever the reader is more than this many bytes behind. */
  max_lag?: number;
}

/** MCPSession is what a host has told a server, and a new run must be told again. */
export interface MCPSession {
  /** Initialize is the params of the host's handshake. */
  initialize?: unknown;
  log_level?: string;
  /** Resources are the URIs that it has subscribed to. */
  resources?: string[];
}

/** MarkReadRequest marks notifications as read; with no IDs, all of them. */
export interface MarkReadRequest {
  ids?: string[];
}

/** Member is one OS process. */
export interface Member {
  pid: number;
  parent: number;
  command: string;
  memory_bytes: number;
  cpu_seconds: Duration;
}

/** MergedChunk is one piece of a merged log. */
export interface MergedChunk {
  lines?: MergedLine[];
  /** Names are those of the processes that have just joined the stream. */
  names?: string[];
  /** Cursors holds the cursors that have moved, by process id. */
  cursors?: Record<string, number>;
  notes?: string[];
}

/** MergedLine is a line of one process's output, or a gap in it. */
export interface MergedLine {
  /** Name and Process are the process's name and id. */
  name: string;
  process: string;
  /** Time is when its last byte was written. A log that an older tend wrote has none. */
  time?: string;
  text: string;
  /** Lost, if set, stands for so many bytes that are no longer in the log. */
  lost?: number;
}

/** MergedLogsRequest streams the cleaned and masked lines of several processes. It moves no lease's place. */
export interface MergedLogsRequest {
  /** Names are by default the workspace's listed processes and its project's, less foreground commands. */
  names?: string[];
  /** Since leaves out what is older, and Tail all but the last lines of each process. */
  since_seconds?: Duration;
  tail?: number;
  /** Grep keeps the lines that match. */
  grep?: string;
  /** Follow goes on until every process has ended, and takes in those that are started meanwhile. */
  follow?: boolean;
  /** Cursors resumes a stream. It holds, by process id, the last cursor that its chunks gave. */
  cursors?: Record<string, number>;
}

/** MergedResult holds the lines of every process whose output fits its share of the budget. Any other has a digest in its report. */
export interface MergedResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  lines: MergedLine[] | null;
  reports: Report[] | null;
  /** Woke is empty if the call did not wait. */
  woke?: Woke;
  notes?: string[];
}

/** Metadata is whatever its starter has attached to a process. */
export type Metadata = Record<string, unknown>;

/** Metrics holds no text of a user's: the keys of its maps are from short, fixed sets. Its totals count from Since, when the daemon started. */
export interface Metrics {
  version: string;
  since: string;
  /** Processes counts those that a list shows. */
  processes: Record<string, number> | null;
  /** Runs counts every run that began, and Restarts those that were not their process's first. */
  runs: number;
  restarts: number;
  /** Failures is by Reason, or else by "exit", "signal" or "lost". */
  failures: Record<string, number> | null;
  /** Queues is by what is waited for: "budget", or "named" for all named queues. */
  queues: Record<string, QueueMetrics> | null;
  /** CPU is the total of all trees, and MemoryBytes what they hold now. */
  cpu_seconds: Duration;
  memory_bytes: number;
  /** BudgetMemoryBytes and BudgetCPUs are 0 if the budget is off. */
  budget_memory_bytes: number;
  budget_cpus: number;
  /** DroppedBytes is the total of output that was lost to a log's limit or a full disk. */
  dropped_bytes: number;
}

/** Moment is the point in an agent's work at which a hook runs. */
export type Moment = "start" | "compact" | "call" | "after_tool" | "agent_end" | "end" | (string & {});

/** MonitorRequest arms the caller's monitor on a process, in place of any earlier one. */
export interface MonitorRequest {
  filter: string;
  filter_exclude?: boolean;
  /** CooldownMS is how long matches gather after the first of a batch; 1,000 if nil. */
  cooldown_ms?: number;
  /** MaxEvents retires the monitor after so many matching lines. */
  max_events?: number;
  name: string;
  /** Off removes it. */
  off?: boolean;
}

/** MonitorSpec says which lines become events. */
export interface MonitorSpec {
  filter: string;
  filter_exclude?: boolean;
  /** CooldownMS is how long matches gather after the first of a batch; 1,000 if nil. */
  cooldown_ms?: number;
  /** MaxEvents retires the monitor after so many matching lines. */
  max_events?: number;
}

/** MonitorStatus is a monitor and what it has found. */
export interface MonitorStatus {
  filter: string;
  filter_exclude?: boolean;
  /** CooldownMS is how long matches gather after the first of a batch; 1,000 if nil. */
  cooldown_ms?: number;
  /** MaxEvents retires the monitor after so many matching lines. */
  max_events?: number;
  owner: string;
  /** Mine is set on the caller's own monitor. */
  mine?: boolean;
  retired?: boolean;
  total: number;
  dropped: number;
  recent?: string[];
}

/** Notification is a message from an agent to the person. Its text is the agent's own. */
export interface Notification {
  /** ID is tend's, such as "n12". The agent is answered under its own id, if it sent one. */
  id: string;
  agent: string;
  time: string;
  type: NotificationType;
  title: string;
  message: string;
  tool?: string;
  tool_args?: unknown;
  actions?: unknown;
  read: boolean;
  /** Pending is set on a permission request that can still be answered. */
  pending: boolean;
  /** ExpiresAt is when a pending request is denied, if it has a timeout. */
  expires_at?: string;
  /** Answer stays empty if the run that asked ended first. */
  answer?: Answer;
  /** AnsweredBy is who answered, or "timeout" or "remembered". */
  answered_by?: string;
}

/** NotificationListResult holds notifications, oldest first, and the remembered answers. */
export interface NotificationListResult {
  notifications: Notification[] | null;
  remembered: Remembered[] | null;
}

/** NotificationType is "info", "error", "security_alert", "status_change" or PermissionRequest. */
export type NotificationType = "permission_request" | (string & {});

/** Origin is what a command inherits from its caller. The Go client fills it in. */
export interface Origin {
  dir: string;
  /** Environ is KEY=value entries, each ended by a NUL. */
  environ: string | null;
  umask?: number;
  /** Limits holds soft resource limits, by name. */
  limits?: Record<string, number>;
  /** Nice is the scheduling priority, as nice(1) gives it. */
  nice?: number;
  /** Sandbox describes the caller's namespaces. It must match the keeper's. */
  sandbox?: string;
  /** PID is the caller's own. By it tend finds the job that a call comes from, whatever the environment. */
  pid?: number;
  /** RawDir takes the place of Dir if that is not UTF-8, which JSON would change. */
  raw_dir?: string;
}

/** Outcome is a process after a stop. */
export interface Outcome {
  id: string;
  name: string;
  kind: Kind;
  workspace: string;
  owner: string;
  capability: string;
  description: string;
  metadata: Metadata | null;
  command: string;
  cwd: string;
  pid: number;
  state: State;
  ready: boolean;
  /** PortClosed is set while a server that was ready runs on without its port. */
  port_closed?: boolean;
  /** Verdict is set for a live watcher. It is that of its last cycle, and unknown while one is under way. */
  verdict?: Verdict;
  /** Healthy is nil unless the process has a health check that has given an answer. */
  healthy?: boolean;
  waiting_for_input: Waiting;
  /** HiddenInput is set at a prompt that does not echo, as for a password. */
  hidden_input?: boolean;
  ports: number[] | null;
  /** Leftovers are members of the tree that outlived its first process. */
  leftovers: number[] | null;
  lifetime: Lifetime;
  /** EndsAt is set once every lease that holds the process has gone: it is then stopped at this time. */
  ends_at?: string;
  /** Mine is set if the caller's lease started or reused the process. */
  mine?: boolean;
  /** Foreground is set while a call is blocked on the process; see Background. */
  foreground?: boolean;
  monitors?: MonitorStatus[];
  restarts: number;
  started_at: string;
  ended_at: string | null;
  log_path: string;
  /** Exit is set once ended, in backoff, and while watching. */
  exit?: Exit;
  /** Session is the same for the processes of one agent, for as long as it is there, and differs between two of one name. */
  session?: string;
  /** StopCommand is what a stop would run, as it would even after the process has ended. */
  stop_command?: string;
  /** Usage is that of the current or last run, as last measured. Show measures afresh, as List and Watch do when asked to. */
  usage?: Usage;
  /** Cause is the line of a failed run's output that best says why, with its file and line where it has one. */
  cause?: string;
  /** SinceLastRun says which of a failed run's failures are new, which remain and which are gone, if the command's last run failed too. */
  since_last_run?: string;
  status: ProcessStatus;
  /** WaitingFor says why a pending process has yet to run. */
  waiting_for?: string;
  /** DroppedOutput is set if the disk has refused some of this run's output. */
  dropped_output?: DroppedOutput;
  /** Port is the PORT that its spec asked for, whether or not it listens there. */
  port?: number;
  /** URL is its address on the proxy. */
  url?: string;
  /** ReplacedBy is the id of the process that took its place, at a restart that found its settings changed. */
  replaced_by?: string;
  /** Queue is the queue that its runs take turns in. Turn is set while it waits there, or for the budget. */
  queue?: string;
  turn?: Turn;
  /** HealthError is what its health check last said when it failed. It stays until a check passes. */
  health_error?: string;
  /** WorkspaceRemoved is set while it is live and its worktree no longer exists. */
  workspace_removed?: boolean;
  /** KeptWith, in the result of Keep, names the dependencies that were kept with it. */
  kept_with?: string[];
  /** Signal is the last one that was needed; empty if nothing was left to signal. */
  signal: string;
  /** Gone says that the whole tree has ended, or that a resource's clean-up ran. */
  gone: boolean;
  survivors?: number[];
  /** Error is why its stop command or its clean-up failed. */
  error?: string;
}

/** Output is text for a model: cleaned, masked and within a budget. */
export interface Output {
  text: string;
  /** Cursor is where the next read begins. */
  cursor: number;
  /** More says that a read from a cursor stopped at its budget. */
  more?: boolean;
  /** Screen says that Text is a terminal's rendered screen. */
  screen?: boolean;
}

/** Place is a stretch of a process's output that a result consumed. */
export interface Place {
  process: string;
  from: number;
  to: number;
  /** Whole says that all of it was shown, so that its matches need no event. */
  whole?: boolean;
}

/** Process is one entry of the registry. Its environment is never returned. */
export interface Process {
  id: string;
  name: string;
  kind: Kind;
  workspace: string;
  owner: string;
  capability: string;
  description: string;
  metadata: Metadata | null;
  command: string;
  cwd: string;
  pid: number;
  state: State;
  ready: boolean;
  /** PortClosed is set while a server that was ready runs on without its port. */
  port_closed?: boolean;
  /** Verdict is set for a live watcher. It is that of its last cycle, and unknown while one is under way. */
  verdict?: Verdict;
  /** Healthy is nil unless the process has a health check that has given an answer. */
  healthy?: boolean;
  waiting_for_input: Waiting;
  /** HiddenInput is set at a prompt that does not echo, as for a password. */
  hidden_input?: boolean;
  ports: number[] | null;
  /** Leftovers are members of the tree that outlived its first process. */
  leftovers: number[] | null;
  lifetime: Lifetime;
  /** EndsAt is set once every lease that holds the process has gone: it is then stopped at this time. */
  ends_at?: string;
  /** Mine is set if the caller's lease started or reused the process. */
  mine?: boolean;
  /** Foreground is set while a call is blocked on the process; see Background. */
  foreground?: boolean;
  monitors?: MonitorStatus[];
  restarts: number;
  started_at: string;
  ended_at: string | null;
  log_path: string;
  /** Exit is set once ended, in backoff, and while watching. */
  exit?: Exit;
  /** Session is the same for the processes of one agent, for as long as it is there, and differs between two of one name. */
  session?: string;
  /** StopCommand is what a stop would run, as it would even after the process has ended. */
  stop_command?: string;
  /** Usage is that of the current or last run, as last measured. Show measures afresh, as List and Watch do when asked to. */
  usage?: Usage;
  /** Cause is the line of a failed run's output that best says why, with its file and line where it has one. */
  cause?: string;
  /** SinceLastRun says which of a failed run's failures are new, which remain and which are gone, if the command's last run failed too. */
  since_last_run?: string;
  status: ProcessStatus;
  /** WaitingFor says why a pending process has yet to run. */
  waiting_for?: string;
  /** DroppedOutput is set if the disk has refused some of this run's output. */
  dropped_output?: DroppedOutput;
  /** Port is the PORT that its spec asked for, whether or not it listens there. */
  port?: number;
  /** URL is its address on the proxy. */
  url?: string;
  /** ReplacedBy is the id of the process that took its place, at a restart that found its settings changed. */
  replaced_by?: string;
  /** Queue is the queue that its runs take turns in. Turn is set while it waits there, or for the budget. */
  queue?: string;
  turn?: Turn;
  /** HealthError is what its health check last said when it failed. It stays until a check passes. */
  health_error?: string;
  /** WorkspaceRemoved is set while it is live and its worktree no longer exists. */
  workspace_removed?: boolean;
  /** KeptWith, in the result of Keep, names the dependencies that were kept with it. */
  kept_with?: string[];
}

/** ProcessStatus is the one fact about a process that matters most to whoever looks at it. The daemon works it out from the other fields, so that every front says the same. */
export type ProcessStatus = "pending" | "running" | "ready" | "may_need_input" | "needs_input" | "needs_hidden_input" | "unhealthy" | "port_closed" | "stopping" | "restarting" | "succeeded" | "failed" | "stopped" | "lost" | "watching" | (string & {});

/** ProjectEnvironment is what a project adds to the caller's environment: for all of its processes, or for the one that the request names. Its secrets are not masked. */
export interface ProjectEnvironment {
  file: string;
  env: Record<string, string> | null;
  notes?: string[];
}

/** ProjectPlan is what an Up would start, each process after its dependencies. Asking for it claims no port. */
export interface ProjectPlan {
  file: string;
  processes: Declared[] | null;
  notes?: string[];
}

/** ProjectRequest picks a project, and some of its processes. Relative paths start from the caller's directory. */
export interface ProjectRequest {
  /** File is by default the nearest tend.toml, Procfile or Procfile.dev, up to the workspace's folder. */
  file?: string;
  /** Names are taken with what they depend on. The default is every process. */
  names?: string[];
  /** EnvFiles are read in place of the project's own. */
  env_files?: string[];
  /** Port moves the project's first PORT there, for later starts too. */
  port?: number;
  origin?: Origin;
  /** Dir stands in for the caller's directory. */
  dir?: string;
}

/** Protocol is what an agent speaks on its stdin and stdout. */
export type Protocol = "jsonrpc" | "mcp" | (string & {});

/** PruneRequest deletes ended processes and their logs, ending their leftovers first. */
export interface PruneRequest {
  everywhere?: boolean;
}

/** Queue is a named queue, which runs Width jobs at a time. */
export interface Queue {
  name: string;
  width: number;
  running: Job[] | null;
  waiting: Job[] | null;
}

/** QueueMetrics describes the jobs that wait, and the waits that are over. */
export interface QueueMetrics {
  length: number;
  /** Longest is how long the earliest of them has waited so far. */
  longest_seconds: Duration;
  /** Waits counts the waits that are over, and Waited is their sum. */
  waits: number;
  waited_seconds: Duration;
  /** Buckets counts them by length, shortest first. */
  buckets: Bucket[] | null;
}

/** RPCError is a JSON-RPC error object. */
export interface RPCError {
  code: number;
  message: string;
  data?: unknown;
}

/** ReadMergedRequest reads what the caller's lease has not seen of several processes, within one budget. */
export interface ReadMergedRequest {
  /** Names are as in MergedLogsRequest. */
  names?: string[];
  /** Since and Tail are as there too. Either reads what has been seen as well, and neither moves the lease's place. */
  since_seconds?: Duration;
  tail?: number;
  /** FromStart reads all that is retained, as a search needs to. It does not move the place either. */
  from_start?: boolean;
  /** Wait bounds the wait for a line of any of them that passes the filter. */
  wait_seconds?: Duration;
  filter?: string;
  filter_exclude?: boolean;
  max_bytes?: number;
}

/** ReadRequest reads what the caller's lease has not seen; with no lease, everything. */
export interface ReadRequest {
  name: string;
  /** Wait bounds the wait for a line that passes the filter. */
  wait_seconds?: Duration;
  filter?: string;
  filter_exclude?: boolean;
  /** Cursor reads a page from there, and Tail the last lines that pass the filter. Neither moves the lease's place. */
  cursor?: number;
  tail?: number;
  max_bytes?: number;
  /** Screen asks for a terminal's rendered screen. The default is to give it for a full-screen program. */
  screen?: boolean;
}

/** Readiness says when a run is ready: once all of its conditions have held, and for as long as the ports that it then served stay open. */
export interface Readiness {
  /** Pattern is a regular expression for a line of the run's output. */
  pattern?: string;
  /** Port is a TCP port that the tree listens on; 0 means any but a debugger's. */
  port?: number;
  /** URL answers with a status below 500. */
  url?: string;
  /** Command is shell text that exits with 0, such as pg_isready. */
  command?: string;
  /** Exit marks a task, such as a migration: it is never ready, and its dependents wait for it to exit with code 0. */
  exit?: boolean;
}

/** Reason says why tend stopped a process, or why it failed. */
export type Reason = "requested" | "timeout" | "memory_limit" | "memory_pressure" | "lease_ended" | "workspace_removed" | "shutdown" | "unhealthy" | "spawn" | "crash_loop" | "dependency" | "build" | (string & {});

/** Receipt lists what a result used up. Until it is acknowledged, the same events and output are given again. */
export interface Receipt {
  events?: number[];
  places?: Place[];
}

/** Remembered is an answer that tend gives by itself whenever that agent asks about that tool. */
export interface Remembered {
  agent: string;
  tool: string;
  answer: Answer;
  time: string;
}

/** Report is a process, with what there is to say of it. */
export interface Report {
  process: Process;
  /** Output is nil if the call did not read any. */
  output?: Output;
  /** Notes are single lines of fact or advice, such as who holds a port. */
  notes?: string[];
}

/** ResizeRequest changes a terminal's size. */
export interface ResizeRequest {
  name: string;
  size: Size;
}

/** RespondRequest answers a permission request. The first answer wins. */
export interface RespondRequest {
  /** ID is tend's id, or the agent's own if only one pending request has it. */
  id: string;
  answer: Answer;
  remember?: boolean;
}

/** RestartPolicy says which exits are followed by a new run. The default is never. */
export type RestartPolicy = "never" | "on-failure" | "always" | (string & {});

/** RestartRequest stops a process and starts it again: as it was, or as its project's files now declare it. */
export interface RestartRequest {
  name: string;
  /** Wait and MaxBytes are as in StartRequest. */
  wait_seconds?: Duration;
  max_bytes?: number;
}

/** Result answers a call about one process. */
export interface Result {
  process: Process;
  /** Output is nil if the call did not read any. */
  output?: Output;
  /** Notes are single lines of fact or advice, such as who holds a port. */
  notes?: string[];
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  /** Woke is empty if the call did not wait. */
  woke?: Woke;
  /** Reused says that a start returned a process that was already live. */
  reused?: boolean;
  /** Outcome says whether a start or restart came up. */
  outcome?: StartOutcome;
}

/** ResumeRequest starts again the servers that a reboot or a stop of the daemon ended. It never runs a job again. */
export interface ResumeRequest {
  everywhere?: boolean;
  /** DryRun starts nothing, and reports on each server as it is. */
  dry_run?: boolean;
  /** Wait bounds the wait for all of them to be ready. */
  wait_seconds?: Duration;
}

/** ResumeResult holds what a restart answered for each server, each after what it depends on. */
export interface ResumeResult {
  results: Result[] | null;
  /** Notes name what was ended too, but is left as it is. */
  notes?: string[];
}

/** Screen is a terminal's contents, for a viewer that has no emulator. */
export interface Screen {
  size: Size;
  rows: Span[][] | null;
  cursor_col: number;
  cursor_row: number;
  /** CursorHidden is set if the program has hidden its cursor. */
  cursor_hidden?: boolean;
}

/** SearchRequest searches a log from its end towards its start. */
export interface SearchRequest {
  name: string;
  grep: string;
}

/** SearchStep is what one part of a log held. */
export interface SearchStep {
  /** Matches are newest first. A long line is cut down to the part that matched. */
  matches: Line[] | null;
  /** Left counts the bytes that have yet to be searched, of Total. */
  left: number;
  total: number;
}

/** ShellCommand is a command that a host's own shell is about to run, or has run. */
export interface ShellCommand {
  /** Host is the pid of the host, and Boot names the machine, boot and PID namespace in which it has that pid. */
  host: number;
  boot: string;
  /** Session is the host's id of the conversation, if it gives one. */
  session?: string;
  /** Agent is the host's id of a subagent. It is empty for the main agent. */
  agent?: string;
  /** Call is the host's id of the tool call, if it gives one. */
  call?: string;
  command: string;
  dir?: string;
  /** Inside is the hook's TEND_RUN. A host that is itself in a run never waits for that run. */
  inside?: string;
  /** Wait bounds AwaitTurn. The host runs the command after that, whether or not it fits. */
  wait_seconds?: Duration;
}

/** ShutdownRequest ends every process, then the daemon and keeper. */
export interface ShutdownRequest {
  /** Confirmed must be set if anything is live; else the answer is a Conflict. */
  confirmed?: boolean;
}

/** Size is a terminal's size in cells. */
export interface Size {
  cols: number;
  rows: number;
}

/** SkippedServer is a server that was not imported, and why. */
export interface SkippedServer {
  name: string;
  line: number;
  reason: string;
}

/** Span is a run of text in one style. */
export interface Span {
  text: string;
  /** FG and BG are empty for the default, "0" to "15" for a palette colour, else "#rrggbb". */
  fg?: string;
  bg?: string;
  bold?: boolean;
  faint?: boolean;
  italic?: boolean;
  underline?: boolean;
  reverse?: boolean;
  strike?: boolean;
  /** Wide is set on a screen's span that is one character, two columns wide. */
  wide?: boolean;
}

/** StartOutcome is how a start stood when its call returned. */
export type StartOutcome = "up" | "failed" | "needs_input" | "not_yet" | (string & {});

/** StartRequest starts a process. */
export interface StartRequest {
  /** Name is unique among the workspace's live processes. The default is the id. */
  name?: string;
  /** Command is shell text. With neither it nor Args, Name must be declared in a project file. */
  command?: string;
  /** Args is an argument vector, passed on unchanged, in place of Command. */
  args?: string[];
  /** Cwd is relative to the caller's directory. */
  cwd?: string;
  /** Env is added to the caller's environment. */
  env?: Record<string, string>;
  capability?: string;
  description?: string;
  metadata?: Record<string, unknown>;
  /** Terminal runs the command on a pseudo-terminal, of Size if that is given. */
  terminal?: boolean;
  size?: Size;
  ready?: Readiness;
  health?: HealthCheck;
  /** DependsOn names processes of the workspace. This one is pending until each is ready, or has passed its health check if it has no readiness, or is running if it has neither, or has exited with code 0. */
  depends_on?: string[];
  /** Watch holds globs, relative to Cwd. When a file that matches changes, the process is restarted, or run again if its run has ended. A glob that begins with "!" leaves files out. */
  watch?: string[];
  /** Build is shell text that must succeed before the first run, and before each that Watch calls for. */
  build?: string;
  /** CycleStart, CyclePass and CycleFail are regular expressions for the lines with which a watcher that tend doesn't know begins and ends a rebuild or test pass. */
  cycle_start?: string;
  cycle_pass?: string;
  cycle_fail?: string;
  restart?: RestartPolicy;
  /** Timeout is a run's longest life. */
  timeout_seconds?: Duration;
  /** MemoryLimit bounds the resident memory of the whole tree. */
  memory_limit_bytes?: number;
  log_limit_bytes?: number;
  /** Queue names a queue that all workspaces share. Its jobs run one at a time and in order, unless the settings widen it. */
  queue?: string;
  /** Reserve declares the memory that it needs of the budget, in place of what tend has learned. */
  reserve_bytes?: number;
  /** StopSignal is sent in place of TERM. */
  stop_signal?: string;
  /** StopGrace is how long the tree has to end before KILL. */
  stop_grace_seconds?: Duration;
  /** StopCommand runs before any signal, as "docker compose down" needs to. */
  stop_command?: string;
  /** StopMode says who is sent the stop signal. */
  stop_mode?: StopMode;
  /** Port sets PORT: to a number, or with PortAuto to a free one. It replaces $PORT in the ready and health URLs. */
  port?: string;
  /** Proxy gives the process a URL that never changes. It needs a Name, and implies PortAuto unless the spec names a port. */
  proxy?: boolean;
  /** Origin, if nil, is the environment that the keeper was started in. */
  origin?: Origin;
  /** Keep lets the process outlive the caller's lease. A caller with no lease always keeps. */
  keep?: boolean;
  /** Reuse returns a live process with the same command and directory, if there is one. */
  reuse?: boolean;
  /** Foreground marks the caller as blocked on the process's log; see Chunk. The process then waits for that reader, as on a pipe, for up to 10 s if there is none. */
  foreground?: boolean;
  monitor?: MonitorSpec;
  /** Wait bounds the wait for a process with a readiness or a terminal to be ready, ended or prompting. With 0, or with neither of those, the call returns at once. */
  wait_seconds?: Duration;
  max_bytes?: number;
  /** ProjectEnv adds all of the project's environment, under Env. Every command gets its ports and URLs. */
  project_env?: boolean;
}

/** State is where a process is in its life. */
export type State = "pending" | "running" | "stopping" | "backoff" | "exited" | "stopped" | "failed" | "lost" | "watching" | (string & {});

/** Status describes the daemon and keeper. */
export interface Status {
  version: string;
  keeper_version: string;
  daemon_pid: number;
  keeper_pid: number;
  home: string;
  started_at: string;
  /** Live counts the processes of all workspaces that have not ended, or have leftovers. */
  live: number;
  leases: number;
  goroutines: number;
}

/** StopMode says who is sent the stop signal. The default is the whole tree. */
export type StopMode = "tree" | "main" | (string & {});

/** StopRequest selects processes by Names, or by Owner, Capability or All. For an agent's lease, a selection other than by name reaches only its own processes. */
export interface StopRequest {
  names?: string[];
  owner?: string;
  capability?: string;
  all?: boolean;
  everywhere?: boolean;
  /** Force skips the grace time. */
  force?: boolean;
}

/** StopResult holds what a stop did to each process. */
export interface StopResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  stopped: Outcome[] | null;
  notes?: string[];
}

/** StyledLine is a line of a log, or a piece of a very long one, with its secrets masked. */
export interface StyledLine {
  /** Cursor is where the line was first drawn. */
  cursor: number;
  spans?: Span[];
  /** Lost, if set, makes this a stand-in for so many bytes that are no longer in the log. */
  lost?: number;
}

/** TailRequest reads the bytes of one of tend's logs, or of a file in the workspace. */
export interface TailRequest {
  /** Path is absolute, or relative to the workspace. */
  path: string;
  /** StartOffset, if nil or negative, is the end of the file. */
  start_offset?: number;
  follow_seconds?: Duration;
}

/** TailResult holds undigested bytes, with secrets masked at equal length. */
export interface TailResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  path: string;
  start_offset: number;
  end_offset: number;
  data: string | null;
  truncated: boolean;
  /** Follow is the time that was allowed, after its limit. */
  follow_seconds: Duration;
  notes?: string[];
}

/** Target names one process: by name in the caller's workspace, or by id. */
export interface Target {
  name: string;
}

/** ToolCall is a host's id of a call of one of tend's tools, and the subagent that made it, if one did. */
export interface ToolCall {
  id: string;
  agent?: string;
}

/** Turn is where a pending process stands in a queue, or in the line for the budget. */
export interface Turn {
  /** Queue is empty in the line for the budget. */
  queue?: string;
  /** Place is 1 for the next to start. */
  place: number;
  /** Wait is an estimate, and is left out if the jobs ahead have not run before. */
  wait_seconds?: Duration;
}

/** TurnResult says how long a command of a host's own shell was held back, and the last reason. */
export interface TurnResult {
  waited_seconds: Duration;
  waited_for?: string;
}

/** UI says how to reach the dashboard's port. */
export interface UI {
  /** URL is the dashboard, with its token; for a page, the address to connect to. */
  url: string;
  token: string;
  /** LaunchURL leads to URL once, within a minute. It is for a browser's command line, which other users can read. */
  launch_url?: string;
  /** Origin is the page's, as browsers write it, and Module is where it can import the registry from. */
  origin?: string;
  module?: string;
  /** Exposed says that other machines can reach the port. */
  exposed?: boolean;
}

/** UICloseRequest closes the port and revokes every token, or with PageOrigin, revokes only that origin's. */
export interface UICloseRequest {
  page_origin?: string;
}

/** UIRequest opens the dashboard's port, unless it is open already. */
export interface UIRequest {
  /** Listen is PORT or HOST:PORT. The default is loopback, on the last port used if that is free. */
  listen?: string;
  /** PageOrigin asks for a token with which pages of that origin can list their own resources, and no more. */
  page_origin?: string;
}

/** UpRequest starts those of a project's processes that are not live. */
export interface UpRequest {
  /** File is by default the nearest tend.toml, Procfile or Procfile.dev, up to the workspace's folder. */
  file?: string;
  /** Names are taken with what they depend on. The default is every process. */
  names?: string[];
  /** EnvFiles are read in place of the project's own. */
  env_files?: string[];
  /** Port moves the project's first PORT there, for later starts too. */
  port?: number;
  origin?: Origin;
  /** Dir stands in for the caller's directory. */
  dir?: string;
  /** Keep is as in StartRequest. */
  keep?: boolean;
  /** Wait bounds the wait for every process to have started, and to be ready if it has a readiness. */
  wait_seconds?: Duration;
  /** MaxBytes bounds the output in each result. */
  max_bytes?: number;
}

/** UpResult holds what a start answered for each process, in the order of starting. */
export interface UpResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  file: string;
  results: Result[] | null;
  notes?: string[];
  /** Done names the oneshots that were not run, since they have succeeded under the stack that is live. */
  done?: string[];
}

/** Usage is what a run's whole tree consumes. */
export interface Usage {
  /** CPUPercent is of one core, since the previous sample, else since the start. */
  cpu_percent: number;
  memory_bytes: number;
  /** CPUTime counts the members that have ended too. */
  cpu_seconds: Duration;
  peak_memory_bytes: number;
  /** PeakCPUPercent is the highest of the samples, each over about a second. */
  peak_cpu_percent: number;
}

/** UsagePoint covers the time since the point before it: the mean CPU, and the highest memory. */
export interface UsagePoint {
  time: string;
  cpu_percent: number;
  memory_bytes: number;
}

/** Verdict is how a watcher's cycle, which is one rebuild or test pass, came out. */
export type Verdict = "pass" | "fail" | "unknown" | (string & {});

/** WaitRequest blocks until something happens to some processes. */
export interface WaitRequest {
  /** Names defaults to the live processes of the caller's lease, or with none, of the workspace. */
  names?: string[];
  /** Until is exit, ready, input, quiet, settled or event. The default is exit, or Pattern if given. */
  until?: Woke;
  /** Pattern looks at this run's unread output, or from Cursor; -1 means from now. */
  pattern?: string;
  cursor?: number;
  /** MinCompleted is how many of the processes must get there; by default 1, or all of them until settled. */
  min_completed?: number;
  wait_seconds: Duration;
  max_bytes?: number;
}

/** WaitResult reports on every process waited for, those that ended the wait first. */
export interface WaitResult {
  events?: Event[];
  receipt?: Receipt;
  /** MoreEvents counts those that had no room, and come with the next results. */
  more_events?: number;
  woke: Woke;
  /** Verdict answers a wait until settled, for all the processes together. */
  verdict?: Verdict;
  reports: Report[] | null;
}

/** Waiting says whether a process waits for input. In JSON it is false, true or "maybe". */
export type Waiting = boolean | "maybe";

/** WakeRequest waits for events that an agent of the workspace has yet to be told of, and that this session has not been woken for. It consumes none. */
export interface WakeRequest {
  /** Session is the host's id of the conversation. A later wait of the same session ends this one. */
  session: string;
}

/** WakeResult has no events if the wait was replaced, or there is nothing to wait for. */
export interface WakeResult {
  events?: Event[];
}

/** WatchRequest asks for every change to the list, as it happens. */
export interface WatchRequest {
  /** All adds the ended ones that have left the list. */
  all?: boolean;
  everywhere?: boolean;
  /** Measure brings the usage of each up to date first. */
  measure?: boolean;
  /** Usage samples CPU, memory and ports for as long as the stream is open. */
  usage?: boolean;
}

/** Woke says why a waiting call returned. */
export type Woke = "exit" | "ready" | "pattern" | "output" | "input" | "quiet" | "event" | "interrupted" | "timeout" | "settled" | (string & {});
