package main

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tend/tend/internal/front/mcpserver"
)

// escape keeps plain text as it is in Markdown, in a table too.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`).Replace(text)
}

// commands yields cmd, then every command below it that help shows.
func commands(cmd *cobra.Command) iter.Seq[*cobra.Command] {
	return func(yield func(*cobra.Command) bool) {
		if !yield(cmd) {
			return
		}
		for _, child := range cmd.Commands() {
			if !child.IsAvailableCommand() {
				continue
			}
			for below := range commands(child) {
				if !yield(below) {
					return
				}
			}
		}
	}
}

func cliPage(root *cobra.Command) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s# Commands\n\n%s\n\nEvery command takes these flags:\n", notice, escape(root.Long))
	writeFlags(&b, root.PersistentFlags())
	for _, group := range root.Groups() {
		fmt.Fprintf(&b, "\n| %s | |\n|---|---|\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
				fmt.Fprintf(&b, "| [`%s`](#tend-%[1]s) | %s |\n", cmd.Name(), escape(cmd.Short))
			}
		}
	}
	for cmd := range commands(root) {
		if cmd == root {
			continue
		}
		level := strings.Repeat("#", len(strings.Fields(cmd.CommandPath())))
		fmt.Fprintf(&b, "\n%s %s\n\n```\n%s\n```\n\n", level, cmd.CommandPath(), synopsis(cmd))
		fmt.Fprintln(&b, escape(cmp.Or(cmd.Long, cmd.Short+".")))
		writeFlags(&b, cmd.LocalFlags())
		if cmd.Example != "" {
			fmt.Fprintf(&b, "\n```sh\n%s\n```\n", examples(cmd))
		}
	}
	return b.String()
}

func writeFlags(b *strings.Builder, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		b.WriteString("\n| flag | |\n|---|---|\n")
	}
	visitFlags(flags, func(name, usage string) {
		fmt.Fprintf(b, "| `%s` | %s |\n", strings.ReplaceAll(name, "|", `\|`), escape(usage))
	})
}

func synopsis(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.Parent().CommandPath() + " " + cmd.Use
}

// examples drops the indentation that help wants.
func examples(cmd *cobra.Command) string {
	return strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:]
}

// visitFlags gives each flag that help shows, as in "-f, --file FILE", with what it does.
func visitFlags(flags *pflag.FlagSet, visit func(name, usage string)) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		switch f.DefValue {
		case "", "false", "0", "[]":
		default:
			usage += " (default: " + f.DefValue + ")"
		}
		visit(name, usage)
	})
}

func toolsPage() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s# MCP tools\n\nThese are the tools of `tend mcp`, in the words that a model reads. [mcp.md](mcp.md) describes\ntheir results. The server's instructions are:\n\n", notice)
	for line := range strings.Lines(strings.TrimSpace(mcpserver.Instructions)) {
		b.WriteString("> " + escape(line))
	}
	b.WriteString("\n")
	for _, tool := range mcpserver.Tools() {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", tool.Name, escape(tool.Description))
		if tool.ReadOnly {
			b.WriteString("\nIt is marked read-only.\n")
		}
		b.WriteString("\n| argument | type | |\n|---|---|---|\n")
		writeArguments(&b, "", tool.Arguments)
	}
	return b.String()
}

func writeArguments(b *strings.Builder, prefix string, arguments []mcpserver.Argument) {
	for _, argument := range arguments {
		kind := argument.Type
		if len(argument.Enum) > 0 {
			kind = "`" + strings.Join(argument.Enum, "`, `") + "`"
		}
		if argument.Required {
			kind += ", required"
		}
		fmt.Fprintf(b, "| `%s%s` | %s | %s |\n", prefix, argument.Name, kind, escape(argument.Description))
		writeArguments(b, prefix+argument.Name+".", argument.Fields)
	}
}
