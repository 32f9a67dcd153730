package registry

import (
	"encoding/json"
	"log/slog"
)

// A Slot names one part's own state of a process, of type T. It is guarded by the
// mutex. T's exported fields are stored whenever the record is; the others last as
// long as the daemon does. A slot's name is part of the stored format.
type Slot[T any] string

// Of returns the state, which is zero at first.
func (s Slot[T]) Of(_ *View, p *Process) *T { return slotIn[T](&p.Slots, string(s)) }

// A RunSlot is a [Slot] that is emptied at the start of each run.
type RunSlot[T any] string

// Of returns the state for p's current run, which is zero at first.
func (s RunSlot[T]) Of(_ *View, p *Process) *T { return slotIn[T](&p.Current.Slots, string(s)) }

// slots holds, by name, a *T for each slot in use, and the stored JSON of those that have yet to be asked for.
type slots map[string]any

func slotIn[T any](all *slots, name string) *T {
	if value, inUse := (*all)[name].(*T); inUse {
		return value
	}
	value := new(T)
	if stored, found := (*all)[name].(json.RawMessage); found {
		if err := json.Unmarshal(stored, value); err != nil {
			slog.Error("cannot read a part of a record", "slot", name, "error", err)
		}
	}
	if *all == nil {
		*all = slots{}
	}
	(*all)[name] = value
	return value
}

func (all slots) MarshalJSON() ([]byte, error) {
	stored := map[string]json.RawMessage{}
	for name, value := range all {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if string(text) != "{}" {
			stored[name] = text
		}
	}
	return json.Marshal(stored)
}

func (all *slots) UnmarshalJSON(text []byte) error {
	var stored map[string]json.RawMessage
	err := json.Unmarshal(text, &stored)
	*all = make(slots, len(stored))
	for name, value := range stored {
		(*all)[name] = value
	}
	return err
}
