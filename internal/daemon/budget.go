package daemon

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/budget"
)

func mountBudget(s *Server) (err error) {
	if s.Budget, err = budget.New(s.Service, budget.ThisMachine()); err != nil {
		return err
	}
	Handle(s, api.UsageHistory, s.Budget.History)
	Handle(s, api.MoveToFront, s.Budget.MoveToFront)
	Handle(s, api.BudgetStatus, s.Budget.Status)
	Handle(s, api.AwaitTurn, s.Budget.AwaitTurn)
	Handle(s, api.EndTurn, s.Budget.EndTurn)
	return nil
}
