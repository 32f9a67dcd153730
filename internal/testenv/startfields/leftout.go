package startfields

// A Way is a way to say what to start.
type Way string

// The ways. Overlay is what a caller adds to a process that a project file declares.
const (
	CLI     Way = "the CLI"
	MCP     Way = "process_start"
	TOML    Way = "tend.toml"
	Overlay Way = "the overlay"
)

// leftOut says why a way does not offer a field of [api.StartRequest]. A struct
// stands for all of its fields. What is offered needs no entry: the tests find it by trying.
var leftOut = map[Way]map[string]string{
	CLI: {
		"Metadata":   "it is for programs, which have the Go client",
		"Size":       "tend run and tend attach take it from the terminal that they are in",
		"Ready.Exit": "only dependents care, and those are declared in tend.toml",
		"Monitor":    "tend monitor arms one",
		"MaxBytes":   "a person reads the whole log with tend logs",
	},
	MCP: {
		"Args":       "a model writes shell text",
		"Metadata":   "it is for programs, and every argument costs tokens in every session",
		"Size":       "a model reads the default size as well as any",
		"Ready.Exit": "only dependents care, and those are declared in tend.toml",
		"Health":     "it takes six settings, which belong in tend.toml",
		"DependsOn":  "a start returns once the process is ready, so a model starts things in order by itself",
		"LogLimit":   "the person's settings decide how much of the disk logs take",
		"Foreground": "shell_exec is the foreground",
	},
	TOML: {
		"Capability": "it labels a part of an owner's work, and a file has no owner",
		"Metadata":   "tend keeps its own facts about the project there",
		"Size":       "whoever attaches sets it",
	},
	Overlay: {
		"Name":    "it is what picks the declared process",
		"Command": "a request with a command is not for a declared process",
		"Args":    "a request with a command is not for a declared process",
		"Reuse":   "a live declared process is always reused, by its name",
	},
}

// examples are the values that the tests try for each flag, argument and key.
// Add one if a new option accepts none of them.
var examples = []string{"1", "x", "5s", "64M", "A=b", "TERM", "http://localhost:1/", "/dev/null", ".", "always", "main"}
