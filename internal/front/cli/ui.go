package cli

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/dashboard"
)

func uiCommand(a *app) *cobra.Command {
	var req api.UIRequest
	var noOpen, off bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the dashboard",
		Long: `Print the dashboard's URL, with its token, and open it in a browser. It shows
every workspace. Its port is on loopback, and stays open until --off or tend
daemon stop. With --host, this command serves it until interrupted.

With --page-token, print instead a token with which pages of one origin can list
their own timers, observers and sockets in tend, and do nothing else.`,
		Example: `  tend ui
  tend ui --no-open --listen 7070
  tend ui --page-token http://localhost:5173
  tend ui --off`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			switch {
			case cmd.Flags().Changed("page-token") && req.PageOrigin == "":
				return misusef("--page-token needs an origin, such as http://localhost:5173")
			case off && req.Listen != "":
				return misusef("--off closes the port, so it takes no --listen")
			case a.remote() && req.PageOrigin != "" && !off:
				return misusef("a page connects to the tend of its own machine; leave out --host")
			}
			c, err := a.client(ctx)
			switch {
			case err != nil:
				return err
			case off:
				if err := c.CloseUI(ctx, api.UICloseRequest{PageOrigin: req.PageOrigin}); err != nil || !a.json {
					return err
				}
				return a.printJSON(api.Empty{})
			case a.remote():
				return a.proxyUI(ctx, c, req.Listen, !noOpen)
			}
			ui, err := c.OpenUI(ctx, req)
			if err != nil {
				return err
			}
			return a.showUI(c, ui, !noOpen)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&noOpen, "no-open", false, "only print the URL")
	flags.StringVar(&req.Listen, "listen", "", "listen on this `ADDRESS`, PORT or HOST:PORT (default: the last port, else any)")
	flags.StringVar(&req.PageOrigin, "page-token", "", "print a token for pages of this `ORIGIN`")
	flags.BoolVar(&off, "off", false, "close the port and revoke every token; with --page-token, revoke only that one")
	return cmd
}

func (a *app) proxyUI(ctx context.Context, c *tend.Client, address string, open bool) error {
	if _, err := c.Status(ctx); err != nil {
		return err
	}
	a.noStart = true // an open page must not undo a shutdown
	ctx, release := untilSignal(ctx)
	defer release()
	ui, err := dashboard.Proxy(ctx, address, c.Dial)
	if err == nil {
		err = a.showUI(c, ui, open)
	}
	if err == nil {
		a.notef("serving the dashboard of %s until interrupted", a.hostName())
		<-ctx.Done()
	}
	return err
}

func (a *app) showUI(c *tend.Client, ui api.UI, open bool) error {
	if ui.Exposed {
		a.notef("other machines can reach this port, and its traffic is not encrypted; prefer tend ui --host")
	}
	if ui.Origin == "" && a.workspace != "" {
		filter := "workspace=" + url.QueryEscape(c.Workspace())
		ui.URL, ui.LaunchURL = ui.URL+"&"+filter, ui.LaunchURL+"?"+filter
	}
	switch {
	case a.json:
		return a.printJSON(ui)
	case ui.Origin != "":
		a.notef("in a page of %s: (await import('%s')).connect('%s', '%s')", ui.Origin, ui.Module, ui.URL, ui.Token)
		return a.printf("%s", ui.Token)
	}
	if browser := browserCommand(ui.LaunchURL); open && browser != nil {
		if err := browser.Start(); err != nil {
			a.notef("cannot start a browser: %v; open this URL yourself", err)
		}
	}
	return a.printf("%s", ui.URL)
}

// browserCommand returns nil where there is no desktop to show a page on.
func browserCommand(address string) *exec.Cmd {
	switch {
	case os.Getenv("BROWSER") != "":
		return exec.Command(os.Getenv("BROWSER"), address)
	case runtime.GOOS == "darwin":
		return exec.Command("open", address)
	case runtime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		return exec.Command("xdg-open", address)
	}
	return nil
}
