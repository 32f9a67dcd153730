package compose

import (
	"context"
	"reflect"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"docker compose up": "docker compose|",
		"exec docker-compose -f 'a b.yml' -p up up -d --wait db":                "docker-compose -f 'a b.yml' -p up|db",
		"/usr/bin/docker --context ci compose up -t 3 db --build web":           "/usr/bin/docker --context ci compose|db web",
		"cd ops && make certs && UID=$(id -u) docker compose up 2>&1 | tee log": "cd ops && UID=$(id -u) docker compose|",
		"export A=1; . ./env; docker compose $FILES up; npm start":              "export A=1 && . ./env && docker compose $FILES|",
		"(cd a; true); (cd b && sudo -E docker compose up -d)":                  "cd b && sudo -E docker compose|",
		"docker compose build && env P=1 docker compose up":                     "env P=1 docker compose|",

		"docker compose logs up":                             "",
		"docker compose":                                     "",
		"docker compose -f":                                  "",
		"docker compose up --dry-run":                        "",
		"echo docker compose up":                             "",
		"ssh box docker compose up":                          "",
		"git commit -m 'docker compose up'":                  "",
		"docker compose up '":                                "",
		"exec # compose":                                     "",
		"docker compose up #" + strings.Repeat("x", longest): "",
	} {
		got := ""
		if c, found := Find(text); found {
			got = c.Prefix + "|" + strings.Join(c.Services, " ")
		}
		if got != want {
			t.Errorf("%.80q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("cd a && X=1 sudo docker -H h compose -f b up -t 1 db | cat <<E\nx\nE")
	f.Fuzz(func(t *testing.T, text string) {
		if c, found := Find(text); found && !strings.Contains(c.Prefix, "compose") {
			t.Errorf("%q gives %q", text, c.Prefix)
		}
	})
}

func printing(out string) commandLine {
	return commandLine{run: func(context.Context, string) ([]byte, error) { return []byte(out), nil }}
}

func TestContainersAreReadAsEachVersionPrintsThem(t *testing.T) {
	const (
		warning = `time="2026-01-02T03:04:05Z" level=warning msg="compose.yml: version is obsolete"` + "\n"
		web     = `{"ID":"a1","Name":"site-web-1","Service":"web","State":"running","Health":"starting","Publishers":[` +
			`{"URL":"0.0.0.0","PublishedPort":8080,"Protocol":"tcp"},{"URL":"127.0.0.2","PublishedPort":81,"Protocol":"tcp"},` +
			`{"URL":"","PublishedPort":0,"Protocol":"tcp"},{"URL":"::","PublishedPort":53,"Protocol":"udp"}]}`
		job    = `{"ID":"b2","Name":"site-job-1","Service":"job","State":"exited","Health":"","Publishers":null}`
		oneOff = `{"ID":"c3","Service":"web","State":"running","Labels":"a=b,com.docker.compose.oneoff=True"}`
	)
	want := []Container{
		{ID: "a1", Name: "site-web-1", Service: "web", Running: true, Unready: true, Addresses: map[int]string{8080: "localhost:8080", 81: "127.0.0.2:81"}},
		{ID: "b2", Name: "site-job-1", Service: "job", Addresses: map[int]string{}},
	}
	for _, out := range []string{warning + web + "\r\n" + oneOff + "\n[+] a remark\n" + job, warning + "[" + web + ",\n" + job + "]\n"} {
		if got, err := printing(out).Containers(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngives %+v, %v", out, got, err)
		}
	}
}

func TestMemoryIsRead(t *testing.T) {
	got, err := printing(`{"Name":"a","MemUsage":"1.5MiB / 2.8GiB"}` + "\n" + `{"Name":"b","MemUsage":"-- / --"}`).Memory(t.Context())
	if want := map[string]int64{"a": 3 << 19, "b": 0}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
