package policy

// MinFree returns the free memory below which a machine of the given size is about to run out.
func MinFree(memory int64) int64 { return max(32<<20, min(1<<30, memory/25)) }

// A Suspect is an agent's job, as it stands when memory runs out.
type Suspect struct {
	Memory int64
	// Gained is how much of that is recent, and Reserved how much it declared.
	Gained, Reserved int64
}

// Blame returns the index of the suspect that is most to blame, or -1 if none holds
// enough for its end to help. Memory that was declared doesn't count against a job,
// and memory that it has just gained counts three times.
func Blame(suspects []Suspect, minFree int64) int {
	enough := min(256<<20, minFree/4)
	blame := func(s Suspect) int64 { return s.Memory - min(s.Memory, s.Reserved) + 2*s.Gained }
	worst := -1
	for i, s := range suspects {
		if s.Memory >= enough && (worst < 0 || blame(s) > blame(suspects[worst])) {
			worst = i
		}
	}
	return worst
}
