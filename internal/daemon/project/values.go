package project

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/sys/tree"
	"github.com/tend/tend/internal/text/match"
)

// The registry checks these values too, but only as it starts each process. Here
// a fault is found with its line, before the processes above it have started.

func parsePort(text string) (int, error) {
	port, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || port < 1 || port > maxPort {
		return 0, fmt.Errorf("%q is not a port; write a number from 1 to %d", text, maxPort)
	}
	return port, nil
}

// parseOwnPort also takes "auto", which is the port that the project gives a process in any case.
func parseOwnPort(text string) (string, error) {
	if text == api.PortAuto {
		return "", nil
	}
	port, err := parsePort(text)
	return strconv.Itoa(port), err
}

// parseReadyPort also takes 0, which means any port.
func parseReadyPort(text string) (*int, error) {
	if text == "0" {
		return new(0), nil
	}
	port, err := parsePort(text)
	return &port, err
}

func parseURL(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%q is not a URL; write one such as http://localhost:$PORT/health", text)
	}
	return text, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a whole number above 0", text)
	}
	return n, nil
}

// parseLimit refuses 512 where 512M was meant.
func parseLimit(text string) (int64, error) {
	size, err := api.ParseSize(text)
	if err == nil && size > 0 && size < 64<<10 {
		return 0, fmt.Errorf(`%s is only %s; write a size such as "512M"`, text, api.FormatSize(size))
	}
	return size, err
}

func parseRestart(text string) (api.RestartPolicy, error) {
	switch policy := api.RestartPolicy(text); policy {
	case api.RestartNever, api.RestartOnFailure, api.RestartAlways:
		return policy, nil
	default:
		return "", fmt.Errorf(`%q is not a policy; write "never", "on-failure" or "always"`, text)
	}
}

func parsePattern(text string) (string, error) {
	_, err := match.Compile(text)
	return text, err
}

func parseSignal(text string) (string, error) {
	_, err := tree.ParseSignal(text)
	return text, err
}
