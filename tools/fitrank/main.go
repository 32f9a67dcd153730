// Fitrank fits the weights by which a digest ranks lines, and scores them.
//
//	go run ./tools/fitrank [-folds N] [-misses] [-o internal/text/rank/weights.txt] FOLDER...
//
// Each FOLDER holds pairs of NAME.log, the output of a command that failed, and
// NAME.cause, the lines of it that say why, in one subfolder for each repository.
// The scores are cross-validated: no log is scored by weights that were fitted
// to a log of its own repository.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/tend/tend/internal/text/digest"
	"github.com/tend/tend/internal/text/labelled"
	"github.com/tend/tend/internal/text/rank"
)

func main() {
	folds := flag.Int("folds", 10, "how many parts the repositories are split into; 0 scores the built-in weights")
	misses := flag.Bool("misses", false, "list the logs whose reply lacks part of the cause")
	out := flag.String("o", "", "the `file` to write the weights to, fitted to all the logs")
	flag.Parse()
	if err := run(flag.Args(), *folds, *misses, *out); err != nil {
		fmt.Fprintln(os.Stderr, "fitrank:", err)
		os.Exit(1)
	}
}

func run(folders []string, folds int, misses bool, out string) error {
	if len(folders) == 0 || folds < 0 || folds == 1 {
		return errors.New("usage: fitrank [-folds N] [-misses] [-o FILE] FOLDER..., where N is 0 or at least 2")
	}
	sets := make([][]labelled.Case, len(folders))
	var all []labelled.Case
	for i, folder := range folders {
		cases, err := labelled.Load(folder)
		if err != nil {
			return err
		}
		sets[i], all = cases, append(all, cases...)
	}
	examples, err := prepare(all)
	if err != nil {
		return err
	}
	weights := heldOut(examples, folds)
	for i, cases := range sets {
		fmt.Println(folders[i])
		if err := report(cases, weights, misses); err != nil {
			return err
		}
	}
	if out == "" {
		return nil
	}
	const header = "# Made by tools/fitrank: each feature's weight and name. See docs/output.md.\n"
	return os.WriteFile(out, []byte(header+fit(examples).String()), 0o644)
}

// heldOut returns, for each group, weights that were fitted without it.
func heldOut(examples []example, folds int) map[string]rank.Weights {
	weights := make(map[string]rank.Weights)
	for fold := range folds {
		var others []example
		var groups []string
		for _, e := range examples {
			if e.groupNumber%folds == fold {
				groups = append(groups, e.group)
			} else {
				others = append(others, e)
			}
		}
		fitted := fit(others)
		for _, group := range groups {
			weights[group] = fitted
		}
	}
	return weights
}

func report(cases []labelled.Case, weights map[string]rank.Weights, misses bool) error {
	for _, budget := range []int{digest.DefaultBudget, 2000} {
		var ours, tail labelled.Score
		for _, c := range cases {
			if !c.Tests(budget) {
				continue
			}
			reply, err := c.Log.Summarize(0, digest.Options{Budget: budget, Failed: true, Weights: weights[c.Group]})
			if err != nil {
				return err
			}
			if tail.Add(c, c.Tail(budget)); !ours.Add(c, reply.Text) && misses {
				fmt.Printf("  missed in %d: %s\n", budget, c.Name)
			}
		}
		fmt.Printf("  digest of %d: %v\n    tail of %d: %v\n", budget, ours, budget, tail)
	}
	inside := 0
	for _, c := range cases {
		line, err := c.Log.CauseWith(0, digest.Options{Weights: weights[c.Group]})
		if err != nil {
			return err
		}
		if c.Includes(line.Text) {
			inside++
		} else if misses {
			fmt.Printf("  wrong line: %s: %s\n", c.Name, line.Text)
		}
	}
	fmt.Printf("  one line: %d logs: inside the cause %.1f%%\n", len(cases), 100*float64(inside)/float64(len(cases)))
	return nil
}
