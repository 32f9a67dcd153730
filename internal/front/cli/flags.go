package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tend/tend/api"
)

// parsedFlag is a flag that is checked as it is read, so that a bad value is a misuse.
type parsedFlag struct {
	text  string
	parse func(string) error
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return "value" }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

// parsed returns a flag that stores what parse makes of its text.
func parsed[T any](target *T, parse func(string) (T, error)) *parsedFlag {
	return &parsedFlag{parse: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// optional returns a flag that leaves target nil unless it is given.
func optional[T any](target **T, parse func(string) (T, error)) *parsedFlag {
	return parsed(target, func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
}

// durationFlag returns a flag that reads "30s", "5m" or bare seconds. What target holds is its default.
func durationFlag(target *api.Duration) *parsedFlag {
	f := parsed(target, api.ParseDuration)
	if *target != 0 {
		f.text = fmt.Sprintf("%gs", target.Std().Seconds())
	}
	return f
}

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag[T ~string](cmd *cobra.Command, target *T, name, usage string, choices ...string) {
	cmd.Flags().Var(parsed(target, func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		return T(text), nil
	}), name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// wholeNumber returns a parser of numbers from 0 to most.
func wholeNumber(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 0 || n > most {
			return 0, fmt.Errorf("write a whole number from 0 to %d", most)
		}
		return n, nil
	}
}

// everywhereFlag adds --everywhere to a verb that can reach past its workspace.
func (a *app) everywhereFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.everywhere, "everywhere", false, "look in every workspace")
}

func projectFileFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "file", "f", "", "use the project `FILE` (default: the nearest tend.toml, Procfile or Procfile.dev)")
}
