package project

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/store"
)

const autoScope = "auto_ports"

// Automatic ports are above the proxy's, and below those that the system gives to outgoing connections.
const firstAuto, autoCount = 20000, 10000

// An autoClaim is the port of one name in one workspace.
type autoClaim struct {
	Port int       `json:"port"`
	Used time.Time `json:"used"`
}

func autoKey(workspace, name string) string { return workspace + "\n" + name }

// autoPort returns the port that a spec's name had last time, or a new one if that is not free.
// A spec with no name has only its command to go by, and claims nothing.
func (m *Manager) autoPort(workspace string, spec api.Spec, dir string) (port int, notes []string, err error) {
	m.claiming.Lock()
	defer m.claiming.Unlock()
	taken, holders := map[int]bool{}, m.holders(workspace)
	m.Service.Registry.View(func(v *registry.View) {
		for p := range v.Live() {
			given, _ := strconv.Atoi(p.Port)
			if taken[given] = true; p.Workspace == workspace && p.Name == spec.Name {
				port = given // the start will reuse that process, or be refused
			}
		}
	})
	if port != 0 {
		return port, nil, nil
	}
	key, claimed := autoKey(workspace, spec.Name), maps.Clone(*m.autoClaimed.Load())
	var batch store.Batch
	for other, claim := range claimed {
		switch {
		case other == key:
			port = claim.Port
		case time.Since(claim.Used) > claimLife:
			batch.Delete(autoScope, other)
			delete(claimed, other)
		default:
			taken[claim.Port] = true
		}
	}
	claims := m.claims(nil)
	free := func(port int) bool {
		return !taken[port] && holders[port] == "" && !slices.ContainsFunc(claims, func(c Claim) bool { return c.overlaps(Range{port, 1}) })
	}
	if spec.Name == "" {
		port, err = pickPort(dir+"\n"+spec.Text(), free)
		return port, nil, err
	}
	if had := port; had == 0 || !free(had) {
		if port, err = pickPort(key, free); err != nil {
			return 0, nil, err
		}
		if had != 0 {
			notes = []string{fmt.Sprintf("PORT is %d from now on, since %d is taken%s", port, had, prefixed(" by ", holders[had]))}
		}
	}
	claimed[key] = autoClaim{port, time.Now()}
	batch.Put(autoScope, key, claimed[key])
	if err := m.store.Commit(&batch); err != nil {
		return 0, nil, err
	}
	m.autoClaimed.Store(&claimed)
	return port, notes, nil
}

// givenOut returns a variable for each URL and automatic port that a workspace's processes have been given.
func (m *Manager) givenOut(workspace string) map[string]string {
	ports := map[string]string{}
	for key, claim := range *m.autoClaimed.Load() {
		if name, ours := strings.CutPrefix(key, autoKey(workspace, "")); ours && time.Since(claim.Used) <= claimLife {
			ports[name] = strconv.Itoa(claim.Port)
		}
	}
	return merged(variablesOf(portPrefix, ports), variablesOf(urlPrefix, m.proxy.URLs(workspace)))
}

// pickPort returns the first free port from a place that its key decides. It leaves the multiples of 10 to projects.
func pickPort(key string, free func(int) bool) (int, error) {
	from := int(crc32.ChecksumIEEE([]byte(key)) % autoCount)
	for i := range autoCount {
		if port := firstAuto + (from+i)%autoCount; port%10 != 0 && free(port) {
			return port, nil
		}
	}
	return 0, api.Errorf(api.Limit, "no port from %d to %d is free; give a number in place of auto", firstAuto, firstAuto+autoCount-1)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
