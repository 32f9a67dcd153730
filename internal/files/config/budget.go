package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tend/tend/internal/files/tomlfile"
)

// Budget bounds what heavy jobs take together. A zero stands for a share of the machine.
type Budget struct {
	Enabled bool    `toml:"enabled"`
	Memory  Size    `toml:"memory"`
	CPUs    float64 `toml:"cpus"`
	// MinFree is the free memory below which the machine counts as about to run out.
	MinFree Size `toml:"min_free"`
}

// Queues holds how many jobs each named queue runs at a time, where that is not one.
type Queues map[string]int

func (q *Queues) fill(file *tomlfile.File, table []string, value any) ([]string, error) {
	widths, isTable := value.(map[string]any)
	if !isTable {
		return table, fmt.Errorf("%s is a table; write NAME = 3 under [%[1]s]", table[0])
	}
	for _, name := range file.Names(table...) {
		var width int
		if err := set(&width, widths[name]); err != nil || width == 0 {
			return append(table, name), fmt.Errorf("the queue %.80q needs a width; write how many of its jobs may run at once, 1 or more", name)
		}
		if *q == nil {
			*q = Queues{}
		}
		(*q)[name] = width
	}
	return nil, nil
}

func parseCPUs(text string) (float64, error) {
	const most = 1 << 20
	cpus, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && cpus >= 0 && cpus <= most {
		return cpus, nil
	}
	return 0, fmt.Errorf("%.40q is not a number of cores; write one such as 4 or 1.5", text)
}
