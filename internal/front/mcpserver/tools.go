package mcpserver

import (
	"context"
	"reflect"
)

// arguments is a tool's decoded arguments, which know how to carry the call out.
type arguments interface {
	run(ctx context.Context, c *call) error
}

type tool struct {
	Tool
	newArguments func() arguments
	effect       effect
	// main is set for the tools that a host should load at once, and long for those that may become a task.
	main, long bool
}

// newTool makes the tool whose arguments are the struct A.
func newTool[A any, P interface {
	*A
	arguments
}](name, description string) tool {
	return tool{
		Tool:         Tool{Name: name, Description: description, Arguments: argumentsOf(reflect.TypeFor[A]())},
		newArguments: func() arguments { return P(new(A)) },
	}
}

func (t tool) that(e effect) tool {
	t.effect, t.ReadOnly = e, e == reads
	return t
}

func (t tool) loaded() tool {
	t.main = true
	return t
}

func (t tool) asTask() tool {
	t.long = true
	return t
}

// tools lists every tool. Each word here is in every prompt that a host sends.
func tools() []tool {
	return []tool{
		newTool[startArguments]("process_start",
			"Start a server, watcher or interactive program in the background. With a ready_* argument this one call waits "+
				"until it is ready, has failed or is prompting, and returns its ports and output: do not sleep or poll. "+
				"For a command that ends by itself, use shell_exec.").loaded(),
		newTool[outputArguments]("process_output",
			"Read the output that you have not seen, cleaned and cut to max_bytes with errors kept. "+
				"To search the whole log, pass filter and cursor 0. To wait, use process_wait.").that(reads).loaded(),
		newTool[waitArguments]("process_wait",
			"Block until a process exits (the default), prints a pattern, or meets until; use it in place of sleeping or polling. After an edit, wait until settled. "+
				"Returns why it woke, the state and the unread output. A timeout leaves the process running.").that(reads).loaded().asTask(),
		newTool[inputArguments]("process_input",
			"Type into a process and return its answer, as soon as it prompts again or falls quiet. "+
				"Never type a password: ask the person to, with `tend attach NAME`."),
		newTool[monitorArguments]("process_monitor",
			"Watch a process for lines that match while you do other work. "+
				"Matches arrive once, as event: lines in your next reply from any of these tools, or wake process_wait with until event.").that(notes),
		newTool[listArguments]("process_list",
			"List this workspace's processes, whoever started them, with state, ports and owner. Use it to resume work.").that(reads).loaded(),
		newTool[killArguments]("process_kill",
			"Stop a process and all that it spawned, however detached: TERM, then KILL. Its log stays readable. Pass name, capability or all.").that(stops).loaded(),
		newTool[restartArguments]("process_restart",
			"Stop a process and start it again, waiting until the new run is ready."),
		newTool[execArguments]("shell_exec",
			"Run a shell command and return its exit code, stdout and stderr, cut to max_bytes with errors kept. "+
				"If it outlasts wait_seconds it goes on in the background: the reply has state: running and a name for process_wait.").loaded().asTask(),
		newTool[tailArguments]("tail_log",
			"Read the raw bytes of a log_path or a file in the workspace, 256 KiB at most. For a process, process_output costs fewer tokens.").that(reads),
		newTool[agentArguments]("agent_call",
			"Make one JSON-RPC call to a supervised agent or MCP server, starting it if need be. With no agent, list them."),
	}
}
