package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/store"
)

// keptNames is how many of a workspace's ended servers keep their port and URL. Every
// later command gets a variable for each, so with no bound its environment would only grow.
const keptNames = 50

// forgetOldNames frees the ports and URLs of the servers that were used longest ago, to make room for one that is starting.
func (m *Manager) forgetOldNames(workspace, starting string) error {
	m.claiming.Lock()
	defer m.claiming.Unlock()
	used := m.idleNames(workspace)
	if delete(used, starting); len(used) <= keptNames {
		return nil
	}
	old := slices.SortedFunc(maps.Keys(used), func(a, b string) int { return cmp.Or(used[a].Compare(used[b]), cmp.Compare(a, b)) })
	old = old[:len(old)-keptNames]

	var batch store.Batch
	claimed := maps.Clone(*m.autoClaimed.Load())
	for _, name := range old {
		batch.Delete(autoScope, autoKey(workspace, name))
		delete(claimed, autoKey(workspace, name))
	}
	if err := m.store.Commit(&batch); err != nil {
		return err
	}
	m.autoClaimed.Store(&claimed)
	return m.proxy.Forget(workspace, old)
}

// idleNames says when each name with a port or URL was last used. It leaves out those that are live or declared.
func (m *Manager) idleNames(workspace string) map[string]time.Time {
	used := map[string]time.Time{}
	for name := range m.proxy.URLs(workspace) {
		used[name] = time.Time{}
	}
	for key, claim := range *m.autoClaimed.Load() {
		if name, ours := strings.CutPrefix(key, autoKey(workspace, "")); ours {
			used[name] = claim.Used
		}
	}
	for _, claim := range m.claimsOf(workspace) {
		for _, name := range claim.Slots {
			delete(used, name)
		}
	}
	m.Service.Registry.View(func(v *registry.View) {
		for name := range used {
			if p := v.Named(workspace, name); p != nil && p.Active() {
				delete(used, name)
			} else if p != nil && p.Life.Ended.After(used[name]) {
				used[name] = p.Life.Ended
			}
		}
	})
	return used
}
