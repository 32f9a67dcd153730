package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// maxPodList bounds what kubectl may print for one selector, in bytes.
const maxPodList = 64 << 20

// pod is a host of the form k8s://NAMESPACE/POD[/DIR], or k8s://NAMESPACE?selector=LABELS.
type pod struct{ namespace, name, selector, container, context string }

func (h *Host) parsePod(u *url.URL) error {
	p := pod{namespace: u.Host}
	if !h.readOptions(u, map[string]*string{"selector": &p.selector, "container": &p.container, "context": &p.context}) {
		return errors.New("the options are ?selector=LABELS, ?container=NAME, ?context=NAME and ?tend=PATH, each once and with a value")
	}
	name, dir, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if p.name = name; u.User != nil || u.Host != u.Hostname() || (name == "") == (p.selector == "") {
		return errors.New("write either k8s://NAMESPACE/POD or k8s://NAMESPACE?selector=LABELS")
	}
	// A context is often an ARN or a URL, so slashes may stand in it.
	if err := checkWords("a name", p.namespace, p.name, p.container, strings.ReplaceAll(p.context, "/", "")); err != nil {
		return err
	}
	if strings.HasPrefix(p.selector, "-") {
		return errors.New(`a selector may not begin with "-"`)
	}
	h.setDir("/" + dir)
	h.way = p
	return nil
}

func (p pod) kubectl(verb ...string) []string {
	return slices.Concat([]string{"kubectl"}, option("--context", p.context), verb, []string{"-n", p.namespace})
}

func (p pod) argv(binary string, _ bool) []string {
	return slices.Concat(p.kubectl("exec", "-i"), []string{p.name}, option("-c", p.container), []string{"--", binary, Verb})
}

func (pod) explain(status int, said string) error { return explainExec("kubectl", status, said) }

// IsSelector reports whether h stands for several pods. It cannot then be opened; see [Host.Pods].
func (h Host) IsSelector() bool {
	p, _ := h.way.(pod)
	return p.selector != ""
}

// A Pod is one that a selector picks.
type Pod struct {
	Host Host
	// UID tells it from an earlier pod of the same name.
	UID string
	// Phase is one of Kubernetes' own, such as "Pending".
	Phase string
}

// Running reports whether a command can be run in the pod.
func (p Pod) Running() bool { return p.Phase == "Running" }

// Pods asks kubectl for the pods that a selector picks now.
func (h Host) Pods(ctx context.Context) ([]Pod, error) {
	out := &boundedBuffer{limit: maxPodList}
	if err := h.getPods(ctx, out, "-o", "json"); out.full {
		return nil, fmt.Errorf("cannot list %s: kubectl printed over 64 MiB; narrow the selector", h)
	} else if err != nil {
		return nil, fmt.Errorf("cannot list %s: %w", h, err)
	}
	var list struct {
		Items []struct {
			Metadata struct{ Name, UID string }
			Status   struct{ Phase string }
		}
	}
	if err := json.Unmarshal(out.text.Bytes(), &list); err != nil {
		return nil, fmt.Errorf("cannot list %s: kubectl printed no list of pods: %w", h, err)
	}
	var pods []Pod
	for _, item := range list.Items {
		host, err := ParseHost(h.podText(item.Metadata.Name))
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", h, err)
		}
		pods = append(pods, Pod{host, item.Metadata.UID, cmp.Or(item.Status.Phase, "Pending")})
	}
	return pods, nil
}

// podText returns the host that a person would write for one pod of a selector.
func (h Host) podText(name string) string {
	u, _ := url.Parse(h.text) // it has been parsed before
	query := u.Query()
	query.Del("selector")
	u.Path, u.RawQuery = "/"+name, query.Encode()
	return u.String()
}

// WatchPods calls changed whenever the pods of a selector may have, until the cluster or ctx ends the watch.
func (h Host) WatchPods(ctx context.Context, changed func()) error {
	return h.getPods(ctx, onWrite(changed), "--watch", "-o", "name")
}

func (h Host) getPods(ctx context.Context, out io.Writer, options ...string) error {
	p, _ := h.way.(pod)
	argv := slices.Concat(p.kubectl("get", "pods"), []string{"-l", p.selector}, options)
	if err := findProgram(argv[0]); err != nil {
		return err
	}
	var said lastWords
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	// A plugin that fetched credentials may outlive kubectl, and hold its output open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, &said, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("kubectl failed: %s", cmp.Or(said.String(), err.Error()))
	}
	return nil
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

type boundedBuffer struct {
	text  bytes.Buffer
	limit int
	full  bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.full = b.text.Len()+len(p) > b.limit; b.full {
		return 0, io.ErrShortBuffer
	}
	return b.text.Write(p)
}
