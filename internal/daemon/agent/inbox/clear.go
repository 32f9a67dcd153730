package inbox

import (
	"slices"

	"github.com/tend/tend/api"
)

// Clear deletes the named notifications, or with no names, all but the requests that wait for an answer.
func (in *Inbox) Clear(ids []string) (api.ClearResult, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range ids {
		switch found := in.find(func(r *record) bool { return r.ID == id }); {
		case found == nil:
			return api.ClearResult{}, unknown(id)
		case found[0].Pending:
			return api.ClearResult{}, api.Errorf(api.Conflict, "%s waits for an answer; allow or deny it first", id)
		}
	}
	result := api.ClearResult{Cleared: []string{}}
	for _, r := range in.records {
		if r.Cleared || r.Pending || len(ids) > 0 && !slices.Contains(ids, r.ID) {
			continue
		}
		r.Cleared = true
		r.Notification = api.Notification{ID: r.ID, Agent: r.Agent, Type: r.Type, Read: true, Answer: r.Answer, AnsweredBy: r.AnsweredBy}
		in.save(r)
		result.Cleared = append(result.Cleared, r.ID)
	}
	return result, nil
}
