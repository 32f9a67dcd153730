package top

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/tend/tend/api"
)

const (
	keptLines = 200
	keptBytes = 64 << 10
)

// logPane follows the selected process's output.
type logPane struct {
	hidden bool
	of     logSource
	stop   context.CancelFunc
	// stream counts the streams, so that the late text of an earlier one is dropped.
	stream int
	text   string
}

// logSource has the run, since a stream ends with its process and a restart needs another.
type logSource struct {
	rowKey
	restarts int
}

type logText struct {
	stream int
	text   string
}

// show follows r's log, unless it does already.
func (l *logPane) show(ctx context.Context, r row, send func(tea.Msg)) {
	var source logSource
	if !l.hidden && r.LogPath != "" {
		source = logSource{r.key(), r.Restarts}
	}
	if source == l.of {
		return
	}
	if l.stop != nil {
		l.stop()
	}
	l.of, l.text, l.stream = source, "", l.stream+1
	if source.host == nil {
		return
	}
	ctx, l.stop = context.WithCancel(ctx)
	go func(stream int) {
		// A stream that fails leaves the pane as it is; the host's feed says why.
		for chunk := range r.host.client.Logs(ctx, api.LogsRequest{Name: r.ID, Tail: new(keptLines), Follow: true, MaxLag: keptBytes}) {
			send(logText{stream, string(chunk.Data)})
		}
	}(l.stream)
}

func (l *logPane) add(more logText) {
	if more.stream == l.stream {
		l.text += more.text
		l.text = l.text[max(0, len(l.text)-keptBytes):]
	}
}

// lines returns exactly n lines, with the newest output.
func (l *logPane) lines(n int) []string {
	all := strings.Split(strings.TrimSuffix(l.text, "\n"), "\n")
	lines := make([]string, n)
	for i, line := range all[max(0, len(all)-n):] {
		lines[i] = strings.ReplaceAll(line, "\t", "    ")
	}
	return lines
}
