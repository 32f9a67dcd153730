package watch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

func TestFilesArePolledWhenTheSystemHasNoMoreWatches(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", files{"src/state.txt": "good 1"})
	for i := range 30 {
		p.write(fmt.Sprintf("src/%d/file", i), "")
	}
	// The limit is that of a new user namespace, in which the daemon starts. The machine's own is not touched.
	limited := func(argv ...string) (string, error) {
		const script = `echo 10 > /proc/sys/user/max_inotify_watches && exec "$@"`
		out, err := p.command(testenv.Need(t, "unshare"), append([]string{"--user", "--map-current-user", "--keep-caps", "sh", "-c", script, "sh"}, argv...)...).CombinedOutput()
		return string(out), err
	}
	if out, err := limited("true"); err != nil {
		testenv.Skip(t, "this user may not limit the watches of a user namespace: "+strings.TrimSpace(out))
	}
	out, err := limited(testenv.Binary(t), "start", "w", "--watch", "src", "--", check)
	p.contains(out, "its files are polled", "fs.inotify.max_user_watches")
	p.must(err)
	p.expect(api.VerdictPass)

	p.write("src/29/new/file", "bad")
	testenv.Eventually(t, "it fails, with nobody waiting", func() bool { return p.show().Verdict == api.VerdictFail })
	p.save("src/29/new/file", "fine")
	p.expect(api.VerdictPass)
}
