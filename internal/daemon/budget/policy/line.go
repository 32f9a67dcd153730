package policy

import (
	"cmp"
	"slices"
	"time"
)

// forecastPlaces bounds the work of a plan. Jobs further back get no estimate, and pass nobody.
const forecastPlaces = 64

// planBudget decides on the jobs that no queue holds back. They start in their order,
// except that one may pass the first that waits if it is expected to end before that could start.
func (p *planner) planBudget(jobs []*Job) {
	now := forecast{Time: p.Now}
	claims := make([]claim, 0, len(p.Running)+len(jobs))
	for _, r := range p.Running {
		claims = append(claims, p.claimOf(r))
	}
	var line []*Job
	for _, j := range jobs {
		if j.Heavy && !j.Exempt {
			line = append(line, j)
		} else if p.decisions[j] = (Decision{}); j.Heavy {
			claims = append(claims, claimFrom(now, j))
		}
	}
	p.sortFairly(line)

	var first *Job
	var firstStart forecast
	var future outlook
	held, place := map[string]bool{}, 0 // a party's jobs start in its own order
	for _, j := range line {
		d := Decision{Obstacle: NotNext, Behind: first}
		if place < forecastPlaces {
			if d = p.fit(j, p.Now, claims); d.Obstacle == None && first != nil {
				if held[j.Party] || j.Need.Time == 0 || now.after(j).After(firstStart.Time) {
					d.Obstacle, d.Behind = NotNext, first
				}
			}
		}
		if d.Obstacle == None {
			p.decisions[j], claims = d, append(claims, claimFrom(now, j))
			continue
		}
		if first == nil {
			future = outlook{now, slices.Clone(claims)}
		}
		if place++; place <= forecastPlaces {
			d.Wait = p.waitUntil(p.advance(&future, j))
		}
		if first == nil {
			first, firstStart = j, future.at
		}
		d.Place, held[j.Party] = place, true
		p.decisions[j] = d
	}
}

// sortFairly has the parties take turns. A party's first job comes before another's
// second, counting those that run; among equals, the party that has waited longest is first.
func (p *planner) sortFairly(line []*Job) {
	count, turn := map[string]int{}, make(map[*Job]int, len(line))
	for _, r := range p.Running {
		if r.Heavy && !r.Exempt && p.willEnd(r) && !p.claimOf(r).overdue {
			count[r.Party]++
		}
	}
	for _, j := range line {
		turn[j] = count[j.Party]
		count[j.Party]++
	}
	waitingSince := func(j *Job) time.Time { return later(j.Since, p.Served[j.Party]) }
	slices.SortStableFunc(line, func(a, b *Job) int {
		return cmp.Or(p.precedence(a, b), cmp.Compare(turn[a], turn[b]), waitingSince(a).Compare(waitingSince(b)))
	})
}

// outlook is the claims that are expected at some time to come.
type outlook struct {
	at     forecast
	claims []claim
}

// advance ends claims in their expected order until j fits, and returns when it will start.
func (p *planner) advance(o *outlook, j *Job) forecast {
	for p.fit(j, o.at.Time, o.claims).Obstacle != None {
		next := -1 // there is one, since a job waits only for claims that end
		for i, c := range o.claims {
			if c.ends && (next < 0 || c.end.Before(o.claims[next].end.Time)) {
				next = i
			}
		}
		end := o.claims[next].end
		o.at = forecast{later(o.at.Time, end.Time), o.at.guessed || end.guessed}
		o.claims = slices.Delete(o.claims, next, next+1)
	}
	o.claims = append(o.claims, claimFrom(o.at, j))
	return o.at
}
