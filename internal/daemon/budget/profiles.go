package budget

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tend/tend/internal/daemon/budget/policy"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/repository"
)

const (
	storeScope  = "job"
	keptRuns    = 5
	maxProfiles = 2000
)

// jobKey names a command in a repository, whichever the worktree. It is a hash, since a command may hold a secret.
func jobKey(workspace, dir, command string) string {
	if below, err := filepath.Rel(workspace, dir); err == nil && filepath.IsLocal(below) {
		dir = repository.Of(workspace) + "\n" + below
	} else {
		dir = repository.Of(dir) + "\n."
	}
	if filepath.IsAbs(workspace) && filepath.Dir(workspace) != workspace {
		command = strings.ReplaceAll(command, workspace, ".")
	}
	sum := sha256.Sum256([]byte(dir + "\n" + strings.Join(withoutTrimming(strings.Fields(command)), " ")))
	return hex.EncodeToString(sum[:12])
}

// withoutTrimming drops an ending such as "2>&1 | tail -20", which agents vary from call to call.
func withoutTrimming(words []string) []string {
	for i, word := range slices.Backward(words) {
		if word == "&&" || word == "||" || strings.HasSuffix(word, ";") {
			break
		}
		if word != "|" {
			continue
		}
		if i+1 == len(words) || !slices.Contains([]string{"tail", "head", "grep", "tee", "cat"}, words[i+1]) {
			break
		}
		words = words[:i]
	}
	if n := len(words); n > 0 && words[n-1] == "2>&1" {
		return words[:n-1]
	}
	return words
}

// profile is what a job's last runs took.
type profile struct {
	Runs []policy.Need `json:"runs"`
	Last time.Time     `json:"last"`
}

// need expects the most memory of any run, since too little would fill the machine; the
// cores of the run that did most work; and the median time.
func (p *profile) need() (need policy.Need) {
	var times []time.Duration
	var mostWork float64
	for _, run := range p.Runs {
		need.Memory, times = max(need.Memory, run.Memory), append(times, run.Time)
		if work := run.Cores * run.Time.Seconds(); work > mostWork {
			need.Cores, mostWork = run.Cores, work
		}
	}
	slices.Sort(times)
	need.Time = times[len(times)/2]
	return need
}

// profiles holds the jobs that have been heavy, or in a queue. A light command costs no write.
type profiles struct{ byKey map[string]*profile }

func loadProfiles(db *store.Store) (*profiles, error) {
	all := &profiles{map[string]*profile{}}
	return all, db.Each(storeScope, func(key string, value json.RawMessage) error {
		if p := new(profile); json.Unmarshal(value, p) == nil && len(p.Runs) > 0 {
			all.byKey[key] = p
		}
		return nil
	})
}

func (all *profiles) add(tx *registry.Tx, key string, run policy.Need) {
	p := cmp.Or(all.byKey[key], &profile{})
	p.Runs, p.Last = append(p.Runs[max(0, len(p.Runs)-keptRuns+1):], run), time.Now()
	all.byKey[key] = p
	tx.Batch.Put(storeScope, key, p)
	if len(all.byKey) > maxProfiles {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(all.byKey)), func(a, b string) int { return all.byKey[a].Last.Compare(all.byKey[b].Last) })
		delete(all.byKey, oldest)
		tx.Batch.Delete(storeScope, oldest)
	}
}

// needOf returns what a job is expected to take, and whether that counts against the budget.
func (s *Scheduler) needOf(key string, reserve int64) (need policy.Need, heavy bool) {
	if p := s.profiles.byKey[key]; p != nil {
		need = p.need()
	}
	need.Memory = cmp.Or(min(reserve, 1<<48), need.Memory) // so that no sum of needs overflows
	return need, s.settings.Enabled && (reserve > 0 || s.limits().Heavy(need))
}

func (s *Scheduler) isHeavy(def *registry.Definition) bool {
	_, heavy := s.needOf(def.Job, def.Reserve)
	return heavy
}

// effort follows how much CPU a run would have used with the machine to itself.
type effort struct {
	cpu, wanted time.Duration
	crowding    float64
}

func (e *effort) note(cpu time.Duration, crowding float64) {
	e.wanted += time.Duration(float64(max(0, cpu-e.cpu)) * crowding)
	e.cpu, e.crowding = max(e.cpu, cpu), crowding
}

// took returns what a run needed, given its totals.
func (s *Scheduler) took(e effort, cpu, elapsed time.Duration, peak int64) policy.Need {
	e.note(cpu, max(1, e.crowding))
	need := policy.Need{Memory: peak, Time: max(elapsed, time.Millisecond)}
	need.Cores = min(s.gauge.Cores, e.wanted.Seconds()/need.Time.Seconds())
	if need.Cores >= 0.5 { // else it spends its time waiting, and would be no quicker alone
		need.Time = min(need.Time, time.Duration(float64(e.cpu)/need.Cores))
	}
	return need
}

// learn remembers a run, unless its job has always been light and nobody asks how long it takes.
func (s *Scheduler) learn(tx *registry.Tx, key string, run policy.Need, awaited bool) {
	if key != "" && (awaited || s.profiles.byKey[key] != nil || s.limits().Heavy(run)) {
		s.profiles.add(tx, key, run)
	}
}
