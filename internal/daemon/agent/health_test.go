package agent

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/text/digest"
)

func TestThreeMissesInARowAreUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		began, answers := time.Now(), "--+----+"
		var verdicts []string
		watchHealth(ctx, config.Default().Agents, func(ping context.Context) error {
			if answers == "" {
				cancel()
				return nil
			}
			answered := answers[0] == '+'
			if answers = answers[1:]; !answered {
				<-ping.Done()
			}
			return ping.Err()
		}, func(healthy bool) { verdicts = append(verdicts, fmt.Sprint(time.Since(began), healthy)) })
		if want := []string{"3m10s false", "4m0s true"}; !slices.Equal(verdicts, want) {
			t.Errorf("got %q, want %q", verdicts, want)
		}
	})
}

func TestMaskingKeepsJSONValid(t *testing.T) {
	secrets := digest.NewSecrets([]string{`A_TOKEN=made"up<one`, "B_TOKEN=12345678"})
	got := maskJSON(secrets, []byte(`{"a\\":["x made\"up\u003cone",12345678,"12345678"]}`))
	if want := `{"a\\":["x ***********",12345678,"********"]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
