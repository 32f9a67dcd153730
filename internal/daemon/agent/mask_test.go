package agent

import (
	"testing"

	"github.com/tend/tend/internal/text/digest"
)

func TestMaskingKeepsJSONValid(t *testing.T) {
	secrets := digest.NewSecrets([]string{`A_TOKEN=made"up<one`, "B_TOKEN=12345678"})
	got := maskJSON(secrets, []byte(`{"a\\":["x made\"up\u003cone",12345678,"12345678"]}`))
	if want := `{"a\\":["x ***********",12345678,"********"]}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
