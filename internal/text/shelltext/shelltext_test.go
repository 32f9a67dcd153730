package shelltext

import (
	"strings"
	"testing"
)

func TestBashOnly(t *testing.T) {
	for command, want := range map[string]string{
		`sh -c 'exit 3' &>/dev/null`:              "&>",
		`source .venv/bin/activate && [[ -f x ]]`: "source [[",
		`make |& tee log; cat <<< "$x"`:           "|& <<<",
		`diff <(ls a) <(ls b)`:                    "<(",
		`a=(1 2); echo "${a[0]}"`:                 "an array this form of ${…}",
		`mkdir -p src/{a,b}`:                      "{a,b}",
		`for ((i=0;i<3;i++)); do :; done`:         "((",
		`set -euo pipefail; [ a == b ]`:           "pipefail == in a test",
		`function f { echo -e $'a\n'; }`:          "function echo -e $'…'",

		`make >log 2>&1 & echo "&> [[ source"`:           "",
		`bash -c 'source x && [[ a ]]'`:                  "",
		`find . -exec rm {} + ; echo ${x:-y} $((1 + 2))`: "",
		`echo 'unfinished`:                               "",
		strings.Repeat("(", 1<<20):                       "",
	} {
		if got := strings.Join(BashOnly(command), " "); got != want {
			t.Errorf("%.60s: got %q, want %q", command, got, want)
		}
	}
}

func TestName(t *testing.T) {
	for command, want := range map[string]string{
		"npm run dev": "npm-run-dev",
		"cd web && PORT=1 npx vite --host 2>&1 | tee log": "vite",
		"python3 scripts/train.py --epochs=3":             "python3-train",
		"go test ./...":                                   "go-test",
		"yarn test:unit":                                  "yarn-test-unit",
		"echo started; sleep 300":                         "sleep-300",
		"echo only":                                       "echo-only",
		`"$TOOL"`:                                         "command",
		"(":                                               "command",
	} {
		if got := Name(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
