package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
)

func notificationsCommand(a *app) *cobra.Command {
	var unread bool
	cmd := &cobra.Command{
		Use:   "notifications",
		Short: "Read what agents tell you, and answer their permission requests",
		Long: `List what supervised agents have told or asked you, oldest first; * marks the
unread. Only a person answers a permission request: tend refuses an answer from
inside anything that it runs. That guards against accidents, and is no security boundary.`,
		Example: `  tend notifications
  tend notifications respond n7 allow --remember
  tend notifications forget notes delete_file`,
		Args: knownCommand,
	}
	cmd.Flags().BoolVar(&unread, "unread", false, "list only the unread, and those that wait for an answer")
	cmd.AddCommand(respondCommand(a), markReadCommand(a), clearCommand(a), rememberedCommand(a), forgetCommand(a))
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, _ []string) error {
		result, err := c.Notifications(ctx)
		if err != nil {
			return err
		}
		list := slices.DeleteFunc(result.Notifications, func(n api.Notification) bool { return unread && n.Read && !n.Pending })
		if a.json {
			return a.printJSON(orEmpty(list))
		} else if len(list) == 0 {
			a.notef("no notifications")
			return nil
		}
		t := a.table("ID", "TIME", "AGENT", "TYPE", "ANSWER", "TEXT")
		for _, n := range list {
			if !n.Read {
				n.ID += " *"
			}
			t.row(n.ID, localTime(n.Time), n.Agent, n.Type, answerOf(n), textOf(n))
		}
		// Not fitted to the terminal: a person must see all of what they allow.
		return t.print()
	})
}

func answerOf(n api.Notification) cell {
	switch {
	case n.Pending && n.ExpiresAt != nil:
		return cell{yellow, "pending, " + shortDuration(time.Until(*n.ExpiresAt)) + " left"}
	case n.Pending:
		return cell{yellow, "pending"}
	case n.Answer != "":
		return cell{plain, fmt.Sprintf("%s (%s)", n.Answer, n.AnsweredBy)}
	case n.Type == api.PermissionRequest:
		return cell{faint, "none; the run ended"}
	}
	return cell{}
}

func textOf(n api.Notification) string {
	text := strings.Join(slices.DeleteFunc([]string{n.Title, n.Message}, func(s string) bool { return s == "" }), ": ")
	if tool := strings.TrimSpace(n.Tool + " " + string(n.ToolArgs)); tool != "" {
		text += " [" + tool + "]"
	}
	return text
}

func respondCommand(a *app) *cobra.Command {
	var request api.RespondRequest
	cmd := &cobra.Command{
		Use:               "respond ID allow|deny",
		Short:             "Answer a permission request",
		ValidArgsFunction: cobra.FixedCompletions([]string{string(api.Allow), string(api.Deny)}, cobra.ShellCompDirectiveNoFileComp),
	}
	cmd.Flags().BoolVar(&request.Remember, "remember", false, "give the same answer whenever this agent asks about this tool")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, args []string) error {
		request.ID, request.Answer = args[0], api.Answer(strings.ToLower(args[1]))
		n, err := c.Respond(ctx, request)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(n)
		}
		return a.printf("%s: %s: %s", n.Agent, n.Answer, textOf(n))
	})
}

func markReadCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:               "read [ID...]",
		Short:             "Mark notifications as read; with no ID, all of them",
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		return c.MarkRead(ctx, args...)
	})
}

func clearCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "clear [ID...]",
		Short:             "Delete notifications; with no ID, all but the requests that wait for an answer",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&all, "all", false, "the same as giving no ID")
	return a.onAgent(cmd, func(ctx context.Context, c *tend.Client, ids []string) error {
		if all && len(ids) > 0 {
			return api.Errorf(api.Invalid, "give either ids or --all")
		}
		result, err := c.ClearNotifications(ctx, ids...)
		if err != nil {
			return err
		} else if a.json {
			return a.printJSON(result)
		}
		return a.printf("cleared %d", len(result.Cleared))
	})
}

func rememberedCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "remembered",
		Short: "List the answers that tend gives by itself",
	}, func(ctx context.Context, c *tend.Client, _ []string) error {
		result, err := c.Notifications(ctx)
		return a.printRemembered(result.Remembered, err)
	})
}

func forgetCommand(a *app) *cobra.Command {
	return a.onAgent(&cobra.Command{
		Use:   "forget AGENT [TOOL]",
		Short: "Forget remembered answers, so that you are asked again",
	}, func(ctx context.Context, c *tend.Client, args []string) error {
		result, err := c.Forget(ctx, api.ForgetRequest{Agent: args[0], Tool: cmp.Or(args[1:]...)})
		return a.printRemembered(result.Forgotten, err)
	})
}

func (a *app) printRemembered(answers []api.Remembered, err error) error {
	if err != nil {
		return err
	} else if a.json {
		return a.printJSON(orEmpty(answers))
	} else if len(answers) == 0 {
		a.notef("no remembered answers")
		return nil
	}
	t := a.table("AGENT", "TOOL", "ANSWER", "SINCE")
	for _, r := range answers {
		t.row(r.Agent, r.Tool, r.Answer, localTime(r.Time))
	}
	return t.print()
}
