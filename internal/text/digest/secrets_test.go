package digest

import (
	"regexp"
	"strings"
	"testing"
)

const token = "tok-9fQ2xLw7Zr41"

func TestWhichValuesAreMasked(t *testing.T) {
	for variable, secret := range map[string]string{
		"API_TOKEN=" + token:                             token,
		"PGPASSWORD=hunter2":                             "hunter2",
		"db_pass=83749201":                               "83749201",
		"stripeSecretKey=abcd1234":                       "abcd1234",
		"AWS_SECRET_ACCESS_KEY=/Jalr9XUtn/K7MDENGbPxRfi": "/Jalr9XUtn/K7MDENGbPxRfi",
		"DATABASE_URL=postgres://app:p%40ss-word@db/app": "p@ss-word",
		"REMOTE=https://app:with@sign1@host/a":           "with@sign1",
		"FEED=https://host/a?x=1&api_key=abcd1234":       "abcd1234",
		"CONN=Server=db;Password=abcd1234;":              "abcd1234",
		`A_TOKEN=ab"cd\1234`:                             `ab\"cd\\1234`,
		`B_TOKEN=ab"cdä1234`:                             `ab\"cd\u00e41234`,
		"AUTHORIZATION=Bearer abcd1234":                  "abcd1234",
		"X=ghp_0123456789abcdefghij":                     "ghp_0123456789abcdefghij",
		"PEM=-----BEGIN PRIVATE KEY-----\r\nMIIBVgIBADAN\r\nBgkqhkiG9w0B\r\n-----END PRIVATE KEY-----": "BgkqhkiG9w0B",
		"JWT=" + seq(1000, 1000)[:4] + strings.ReplaceAll(seq(1, 900), "\n", "-"):                      "1000" + strings.ReplaceAll(seq(1, 900), "\n", "-"),
	} {
		if got, want := NewSecrets([]string{variable}).Mask("<"+secret+">"), "<"+strings.Repeat("*", len(secret))+">"; got != want {
			t.Errorf("%.50q: got %.50q", variable, got)
		}
	}
	for _, variable := range []string{
		"USE_TOKEN=true", "AUTH=1", "AUTH=disabled", "SSH_AUTH_SOCK=/tmp/ssh-x/agent.1", "PWD=/src", "OLDPWD=/src/app",
		"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json", "TOKEN_FILE=token.txt", "GIT_AUTHOR_NAME=Somebody",
		"KEYBOARD=dvorak", "MAX_TOKENS=100000", "TOKENIZERS_PARALLELISM=enabled", "AUTH_URL=https://login.example.com",
		"GIT_CONFIG_KEY_0=core.pager", "NEXT_PUBLIC_KEY=abcd1234", "DB=postgres://postgres:postgres@db/app", "no equals sign", "=",
	} {
		if s := NewSecrets([]string{variable}); s != nil {
			t.Errorf("%q masks %q", variable, s.values)
		}
	}
}

func TestCredentialsInConnectionStrings(t *testing.T) {
	for value, secret := range map[string]string{
		"app:Vt7pQ2xLw9@tcp(localhost:3306)/app":                       "Vt7pQ2xLw9",
		"app:Vt7/p@Q2:x@unix(/run/mysqld.sock)/app?loc=UTC":            "Vt7/p@Q2:x",
		"app:Vt7pQ2xLw9@db":                                            "Vt7pQ2xLw9",
		"app:Vt7pQ2xLw9@/app":                                          "Vt7pQ2xLw9",
		"app:Vt7pQ2xLw9@account/db/schema":                             "Vt7pQ2xLw9",
		"mysql://app:Vt7pQ2xLw9@tcp(db:3306)/app":                      "Vt7pQ2xLw9",
		"postgres://app:Vt7/pQ#2x?L@db:5432/app":                       "Vt7/pQ#2x?L",
		"redis://:Vt7pQ2xLw9@cache:6379":                               "Vt7pQ2xLw9",
		"amqp://a:first-one@one/,amqp://b:Vt7pQ2xLw9@two/":             "Vt7pQ2xLw9",
		"https://0123456789abcdef0123:x-oauth-basic@host/repo":         "0123456789abcdef0123",
		"scott/Vt7pQ2xLw9@db:1521/orcl":                                "Vt7pQ2xLw9",
		"jdbc:oracle:thin:scott/Vt7pQ2xLw9@//db:1521/orcl":             "Vt7pQ2xLw9",
		"jdbc:sqlserver://db;user=sa;password=Vt7&pQ 2x;encrypt=true":  "Vt7&pQ 2x",
		"host=db password='Vt7 p\\'Q2x' dbname=app":                    "Vt7 p'Q2x",
		"host=db password = Vt7pQ2xLw9 dbname=app":                     "Vt7pQ2xLw9",
		"Driver={ODBC Driver 18};Uid=sa;Pwd={Vt7;pQ2x};":               "Vt7;pQ2x",
		"cache:6380,password=Vt7pQ2xLw9=,ssl=True":                     "Vt7pQ2xLw9=",
		"AccountName=app;AccountKey=Vt7p+Q2/xLw9==;EndpointSuffix=a.b": "Vt7p+Q2/xLw9==",
		"https://host/blob?sv=2024&sig=Vt7p%2BQ2xLw9":                  "Vt7p+Q2xLw9",
		`PlainLoginModule required username="a" password="Vt7 pQ2x";`:  "Vt7 pQ2x",
		"-Xmx1g -Dspring.datasource.password=Vt7pQ2xLw9 -Da=b":         "Vt7pQ2xLw9",
		"team=web,Authorization=Bearer Vt7pQ2xLw9":                     "Vt7pQ2xLw9",
		`{"db": [{"host": "db", "password": "Vt7\u0070\"Q2x"}]}`:       `Vt7p"Q2x`,
		`{"uri": "postgres:\/\/app:Vt7pQ2xLw9@db\/app"}`:               "Vt7pQ2xLw9",
		`{"apiKeys": {"stripe": "Vt7pQ2xLw9"}}`:                        "Vt7pQ2xLw9",
		`{"inner": "{\"clientSecret\": 83749201}"}`:                    "83749201",
		"rediss://Vt7pQ2xLw9@cache:6380":                               "Vt7pQ2xLw9",
		"smtp://ada@example.com:Vt7pQ2xLw9@mail:587":                   "Vt7pQ2xLw9",
		"mongodb+srv://app:Vt7pQ2xLw9@one,two/app?w=majority":          "Vt7pQ2xLw9",
		"Data Source=db;User ID=sa;Password=Vt7pQ2xLw9":                "Vt7pQ2xLw9",
		"DBI:mysql:database=app;host=db;password=Vt7pQ2xLw9":           "Vt7pQ2xLw9",
		"db:\n  user: app\n  password: Vt7pQ2xLw9\n":                   "Vt7pQ2xLw9",
		"X-Api-Key: Vt7pQ2xLw9":                                        "Vt7pQ2xLw9",
		`{'password': 'Vt7pQ2xLw9'}`:                                   "Vt7pQ2xLw9",
		`{"k": "-----BEGIN PRIVATE KEY-----\nMIIBVgIBADAN\n-----END"}`: "MIIBVgIBADAN",
	} {
		if got, want := NewSecrets([]string{"X=" + value}).Mask("db app <"+secret+">"), "db app <"+strings.Repeat("*", len(secret))+">"; got != want {
			t.Errorf("%s: got %q", value, got)
		}
	}
}

func TestOrdinaryWordsAreLeftAlone(t *testing.T) {
	for _, variable := range []string{
		"SORT_KEY=created_at", "PARTITION_KEY=customerId", "CACHE_KEY=home-feed:v2", "ROUTING_KEY=orders.created", "HASH_KEY=USER_ID",
		"SORT_KEYS=name,updated_at", "AUTH=anonymous", "SESSION_COOKIE=session", "JWT_ISSUER=my-company", "TOKEN_HEADER=Authorization",
		"API_KEY_HEADER=X-Api-Key", "CACHE_KEY=modules-linux-x64", "S3_KEY=uploads/2024/report.csv", "SORT_KEY=lengths", "SORT_KEY=last name",
		"SORT_KEY=ORDER#created", "JWT_EXPIRES_IN=86400000", "TOKEN_EXPIRY=3600000", "PASSWORD_HASHER=bcrypt", "PROMPT=Your password: please type it",
		"X=ssh://deploy2@host/a",
		"X=https://host/?sort_key=created_at", `X={"key": "created_at", "tokenUrl": "https://host/token"}`,
		"X=git@github.com:owner/repository.git", "X=mailto:somebody@example.com", "X=http://localhost:3000/people/@somebody",
		"X=postgres:16-alpine@sha256:0123456789abcdef", "X=library/postgres@sha256:0123456789abcdef", "X=actions/checkout@v4",
		"X=npm:typescript@latest", "X=/opt/homebrew/opt/python@3.12/bin:/usr/local/opt/node@22/bin", "X=Basic settings", "X=ssh://git@host:2222/a@b",
	} {
		if s := NewSecrets([]string{variable}); s != nil {
			t.Errorf("%q masks %q", variable, s.values)
		}
	}
	account := NewSecrets([]string{`GOOGLE_CREDENTIALS={"type": "service_account", "project_id": "shop-482910", "private_key_id": "Vt7pQ2xLw9"}`})
	if got := account.Mask("service_account shop-482910 Vt7pQ2xLw9"); got != "service_account shop-482910 **********" {
		t.Errorf("got %q", got)
	}
	for _, variable := range []string{
		"SORT_KEY=Vt7pQ2xLw9", "STRIPE_KEY=qzkxwpvmrt", "STRIPE_KEY=aKeXoPiLuQ", "MY_KEY=top_secret", "API_KEY=correct_horse", "DB_PASSWORD=created_at",
	} {
		if _, value, _ := strings.Cut(variable, "="); NewSecrets([]string{variable}).Mask(value) == value {
			t.Errorf("%q is not masked", variable)
		}
	}
}

func TestSecretsInACommandLine(t *testing.T) {
	// Each command has its secret between angle brackets.
	for _, marked := range []string{
		"GITHUB_TOKEN=<Vt7pQ2xLw9> npm test",
		"cd app && export DB_PASSWORD='<$t7 pQ2x>'; make",
		"cd app;PGPASSWORD=<Vt7pQ2xLw9> psql app; make",
		`docker run -e "API_KEY=<Vt7pQ2xLw9>" --env=DB_PASS=<Lw9Vt7pQ2x> image`,
		"deploy --token=<Vt7pQ2xLw9> --password '<Lw9Vt7pQ2x>' --verbose",
		"/usr/bin/mysql -uroot -p<Vt7pQ2xLw9> app; redis-cli -h cache -a <Lw9Vt7pQ2x> ping && sqlcmd -P '<Q2xLw9Vt7p>'",
		"mysql -p orders; mysql app && mkdir -p Vt7pQ2xLw9; ls -a Lw9Vt7pQ2x",
		"psql postgres://app:<Vt7pQ2xLw9>@db/app",
		"DSN='app:<Vt7pQ2xLw9>@tcp(db)/app' ./server",
		`curl -u ada:<Lw9Vt7pQ2x> -H "Authorization: Bearer <Vt7pQ2xLw9>" -H 'X-Api-Key: <Q2xLw9Vt7p>' localhost`,
		`curl -d '{"password": "<Vt7pQ2xLw9>"}' localhost`,
		"echo <ghp_0123456789abcdefghij> | gh auth login --with-token",
		`TOKEN=$GITHUB_TOKEN PASSWORD="$(pass show db)" curl -H "Authorization: Bearer $API_TOKEN" https://a:${PASSWORD}@host`,
		"SORT_KEY=created_at report --key server.key --token --verbose",
		`python -c "token=get_token(); secret = compute; sorted(x, key=str.lower)"`,
		"docker login --password-stdin registry1.example.com; docker run -u 1000:100000 image",
	} {
		command := strings.NewReplacer("<", "", ">", "").Replace(marked)
		want := regexp.MustCompile("<.*?>").ReplaceAllStringFunc(marked, func(secret string) string { return strings.Repeat("*", len(secret)-2) })
		if got := (*Secrets)(nil).WithCommand(command).Mask(command); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestJoinSecrets(t *testing.T) {
	var none *Secrets
	if got := JoinSecrets(none.With("first"), nil, none.With("second")).Mask("first, second"); got != "*****, ******" || JoinSecrets(nil) != nil {
		t.Errorf("got %q", got)
	}
}

func FuzzSecretsInACommandLine(f *testing.F) {
	f.Add(`A_TOKEN='a\'b' x --password "c" a:b@tcp(c) x://a:b@c {"pwd": {d}}; Bearer e`)
	f.Fuzz(func(t *testing.T, command string) {
		command = "API_TOKEN=" + token + " " + command
		if got := NewSecrets([]string{"X=" + command}).WithCommand(command).Mask(command); len(got) != len(command) || strings.Contains(got, token) {
			t.Errorf("%q gave %q", command, got)
		}
	})
}

func TestMask(t *testing.T) {
	var none *Secrets
	s := none.With("abcdef").With("defghi")
	for text, want := range map[string]string{
		"abcdefghi abcde":           "********* abcde",
		"ab\x1b[1mcd\x1b[m\x1b[Kef": "**\x1b[1m**\x1b[m\x1b[K**",
		"\x1b]0;abcdef\a":           "\x1b]0;******\a",
	} {
		if got := s.Mask(text); got != want || none.Mask(text) != text {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
	if got := none.With(token).MaskPieces(token[5:] + " " + token[:9] + " tok"); got != "*********** ********* tok" {
		t.Errorf("MaskPieces = %q", got)
	}
}

// leaks reports whether text has four bytes in a row of the token.
func leaks(text string) bool {
	for i := 0; i+minFragment <= len(token); i++ {
		if strings.Contains(text, token[i:i+minFragment]) {
			return true
		}
	}
	return false
}

func TestNoViewLeaksAtAnyCursorOrMoment(t *testing.T) {
	raw := "error: " + token + "\n" + token[:6] + "\x1b[1m" + token[6:] + "\rx\n" + token
	for end := range len(raw) + 1 {
		l := live(raw[:end]).masking(token)
		for from := range int64(end) {
			data, _, _ := l.Bytes(from, 7)
			lines, _ := scan(l, from, Query{Partial: true})
			views := []string{string(data), must(l.LastLine()), must(l.FirstError(from))}
			for _, o := range []Options{{}, {MarkPartial: true}, {Budget: 9}, {Filter: pattern(".")}} {
				views = append(views, must(l.Summarize(from, o)).Text, must(l.Page(from, o)).Text)
			}
			for _, line := range lines {
				views = append(views, line.Text)
			}
			for i, view := range views {
				if leaks(view) {
					t.Fatalf("view %d of [%d, %d) is %q", i, from, end, view)
				}
			}
		}
	}
}

func TestAFilterCannotProbeASecret(t *testing.T) {
	if r := must(ended(token+"\n").masking(token).Summarize(0, Options{Filter: pattern("tok-9")})); r.Lines != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestASecretDrawnByALineEditor(t *testing.T) {
	l := ended(token[:3] + "_\b" + token[3:6] + "_\b" + token[6:] + "\n").masking(token)
	lines, _ := scan(l, 0, Query{})
	if text := must(l.Summarize(0, Options{})).Text + lines[0].Text; leaks(text) {
		t.Errorf("got %q", text)
	}
}

func TestASecretCutByABlockOrByRotation(t *testing.T) {
	raw := strings.Repeat("x", blockSize-5) + token + "\n"
	data, _, _ := ended(raw).masking(token).Bytes(0, 1<<20)
	if string(data) != strings.Replace(raw, token, strings.Repeat("*", len(token)), 1) {
		t.Errorf("Bytes ends in %q", data[len(data)-30:])
	}
	l := ended(raw).masking(token)
	l.Source = memory{data: raw, holeFrom: blockSize + 2, holeTo: blockSize + 3}
	if text := pages(t, l, Options{}); leaks(text) {
		t.Errorf("pages end in %q", text[len(text)-80:])
	}
}
