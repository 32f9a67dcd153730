package proxy

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tend/tend/internal/daemon/store"
)

const (
	namesScope = "proxy_names"
	suffix     = ".localhost"
	// maxLabel leaves room for a number within the 63 bytes that DNS allows between two dots.
	maxLabel = 56
)

// A target is what a host name stands for.
type target struct {
	Workspace string `json:"workspace"`
	Name      string `json:"name"`
}

// names holds the host names that have been given out. A host is a process's
// label and then its workspace's site, such as web and fix-login.shop.localhost.
type names struct {
	db     *store.Store
	routes map[string]*route            // by host
	hosts  map[string]map[string]string // by workspace and name
	sites  map[string]string            // the workspace of each
}

func loadNames(db *store.Store) (*names, error) {
	n := &names{db: db, routes: map[string]*route{}, hosts: map[string]map[string]string{}, sites: map[string]string{}}
	return n, db.Each(namesScope, func(host string, value json.RawMessage) error {
		var to target
		err := json.Unmarshal(value, &to)
		n.add(host, to)
		return err
	})
}

func siteOfHost(host string) string {
	_, site, _ := strings.Cut(host, ".")
	return site
}

func (n *names) add(host string, to target) {
	if n.hosts[to.Workspace] == nil {
		n.hosts[to.Workspace] = map[string]string{}
	}
	n.routes[host], n.hosts[to.Workspace][to.Name], n.sites[siteOfHost(host)] = &route{target: to}, host, to.Workspace
}

// assign returns a target's host. A new one is under the workspace's site, or else the wanted one.
func (n *names) assign(to target, wanted string) (string, error) {
	if host := n.hosts[to.Workspace][to.Name]; host != "" {
		return host, nil
	}
	if other := n.sites[wanted]; other != "" && other != to.Workspace {
		if err := n.forgetDeleted(func(workspace string) bool { return workspace != other }); err != nil {
			return "", err
		}
	}
	site := numbered(wanted, func(site string) bool { return n.sites[site] != "" })
	for _, sibling := range n.hosts[to.Workspace] {
		site = siteOfHost(sibling)
	}
	host := numbered(cmp.Or(label(to.Name), "app")+"."+site, func(host string) bool { return n.routes[host] != nil })
	if err := n.db.Put(namesScope, host, to); err != nil {
		return "", err
	}
	n.add(host, to)
	return host, nil
}

// numbered adds the lowest number to a name's first label with which it is not taken.
func numbered(name string, taken func(string) bool) string {
	first, rest, _ := strings.Cut(name, ".")
	for number := 2; taken(name); number++ {
		name = first + "-" + strconv.Itoa(number) + "." + rest
	}
	return name
}

// forgetDeleted frees the names of the workspaces whose folders are gone, but for the spared ones.
func (n *names) forgetDeleted(spared func(workspace string) bool) error {
	for workspace, hosts := range n.hosts {
		if spared(workspace) || !filepath.IsAbs(workspace) {
			continue
		}
		if _, err := os.Stat(workspace); !os.IsNotExist(err) {
			continue
		}
		if err := n.forget(workspace, slices.Collect(maps.Keys(hosts))); err != nil {
			return err
		}
	}
	return nil
}

// forget frees some names of a workspace, and with the last of them its site.
func (n *names) forget(workspace string, processes []string) error {
	var batch store.Batch
	hosts := n.hosts[workspace]
	for _, name := range processes {
		host, found := hosts[name]
		if !found {
			continue
		}
		batch.Delete(namesScope, host)
		delete(n.routes, host)
		if delete(hosts, name); len(hosts) == 0 {
			delete(n.sites, siteOfHost(host))
			delete(n.hosts, workspace)
		}
	}
	if batch.Empty() {
		return nil
	}
	return n.db.Commit(&batch)
}

// siteOf returns shop.localhost for a repository's own folder, and fix-login.shop.localhost for
// a worktree of it. That has git's name for the worktree, since its branch can change.
func siteOf(workspace string) string {
	repository, worktree := filepath.Base(workspace), ""
	if gitDir := linkedGitDir(workspace); filepath.Base(filepath.Dir(gitDir)) == "worktrees" {
		common := filepath.Dir(filepath.Dir(gitDir))
		if strings.HasPrefix(filepath.Base(common), ".") { // .git, or the .bare of a bare clone
			common = filepath.Dir(common)
		}
		repository, worktree = strings.TrimSuffix(filepath.Base(common), ".git"), cmp.Or(label(filepath.Base(gitDir)), "worktree")+"."
	}
	repository = cmp.Or(label(repository), "project")
	return strings.TrimPrefix(worktree, repository+"-") + repository + suffix
}

// linkedGitDir returns the folder that a workspace's .git names, if that is a file.
func linkedGitDir(workspace string) string {
	const longestLink = 1 << 20
	file := filepath.Join(workspace, ".git")
	if info, err := os.Stat(file); err != nil || !filepath.IsAbs(file) || !info.Mode().IsRegular() || info.Size() > longestLink {
		return ""
	}
	text, _ := os.ReadFile(file)
	dir := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if !filepath.IsAbs(dir) {
		return filepath.Join(workspace, dir)
	}
	return filepath.Clean(dir)
}

// label keeps of a name what a host name may have: ASCII letters, digits and single dashes.
func label(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, "-")
	return strings.TrimSuffix(joined[:min(len(joined), maxLabel)], "-")
}
