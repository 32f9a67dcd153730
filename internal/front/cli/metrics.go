package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/tend/tend"
	"github.com/tend/tend/internal/front/prometheus"
	"github.com/tend/tend/internal/wire/httpguard"
)

// scrapeLimit is under the 10 s for which Prometheus waits by default, so that it learns that the daemon is down.
const scrapeLimit = 8 * time.Second

func metricsCommand(a *app) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "metrics",
		Short: "Print or serve Prometheus metrics",
		Long: `Print the figures of all workspaces together, in Prometheus's text format. They
hold no name, command or secret.

With --listen, serve them at /metrics until interrupted. That asks for no token,
and is on loopback unless the address names a host. It starts no daemon: while
none runs, tend_up is 0.`,
		Example: `  tend metrics
  tend metrics --listen 0.0.0.0:9464`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.noStart = cmd.Flags().Changed("listen")
			c, err := a.client(cmd.Context())
			if err != nil {
				return err
			}
			if a.noStart {
				return serveMetrics(cmd.Context(), a, tend.Meter{Client: c}, address)
			}
			metrics, err := tend.Meter{Client: c}.Read(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(metrics)
			}
			_, err = a.stdout.Write(prometheus.Text(metrics))
			return err
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "serve them on `[HOST:]PORT`")
	return cmd
}

func serveMetrics(ctx context.Context, a *app, meter tend.Meter, address string) error {
	listener, err := httpguard.Listen(address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), scrapeLimit)
		defer cancel()
		text := prometheus.Down()
		if metrics, err := meter.Read(ctx); err == nil {
			text = prometheus.Text(metrics)
		}
		w.Header().Set("Content-Type", prometheus.ContentType)
		_, _ = w.Write(text) // the scraper may have given up
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: scrapeLimit, MaxHeaderBytes: 16 << 10}
	// On loopback, a web page must not read it under a name of its own. Elsewhere, scrapers use names that we cannot know.
	if at, ok := listener.Addr().(*net.TCPAddr); ok && at.IP.IsLoopback() {
		server.Handler = httpguard.Guard{}.WrapPublic(mux)
	}
	ctx, release := untilSignal(ctx)
	defer release()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	a.notef("serving metrics at http://%s/metrics", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
