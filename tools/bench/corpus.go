//go:build linux

package main

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// pattern is what monitors and searches look for.
const pattern = "ERROR|panic|FAIL"

// corpus is a generated log.
type corpus struct {
	path    string
	size    int64
	sum     uint32
	matches []string // the lines that match pattern, without colour
	last    string
}

// writeCorpus writes at least size bytes of a server's log. Its ordinary lines
// are full of near misses, and one line in 10,000 matches.
func (l *lab) writeCorpus(size int, coloured bool) corpus {
	c := corpus{path: filepath.Join(l.folder(), "corpus"), last: "server closed"}
	file, sum := must(os.Create(c.path)), crc32.NewIEEE()
	defer file.Close()
	w := bufio.NewWriter(io.MultiWriter(file, sum))
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	layout := "%s %s %s\n"
	if coloured {
		layout = "\x1b[2m%s\x1b[0m \x1b[32m%s\x1b[0m %s\n"
	}
	clock := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for i := 1; c.size < int64(size); i++ {
		clock = clock.Add(time.Duration(random.IntN(5000)) * time.Microsecond)
		stamp, level := clock.Format("2006-01-02T15:04:05.000Z"), pick("INFO", "INFO", "INFO", "DEBUG", "TRACE")
		message := fmt.Sprintf("%s /api/%s/%d status=%s took=%dms request=%08x", pick("GET", "GET", "POST", "PATCH", "DELETE"),
			pick("items", "users", "panels", "companies", "FAQ", "reports"), random.IntN(100000), pick("200", "200", "201", "304"), random.IntN(900), random.Uint32())
		if i%10000 == 0 {
			level, message = pick("ERROR", "panic:", "FAIL"), fmt.Sprintf("job %d lost its connection", i)
			c.matches = append(c.matches, strings.Join([]string{stamp, level, message}, " "))
		}
		c.size += int64(must(fmt.Fprintf(w, layout, stamp, level, message)))
	}
	c.size += int64(must(fmt.Fprintln(w, c.last)))
	check(w.Flush())
	check(file.Sync()) // or it would be written out during someone's turn
	c.sum = sum.Sum32()
	return c
}

// print is a command that prints the log. It is not cat, which has the kernel
// copy a file to a file without the writes that any other program makes.
func (c corpus) print() string { return "exec dd status=none bs=64K if=" + quote(c.path) }

// verify checks that what copyTo writes is the log, byte for byte.
func (c corpus) verify(who string, copyTo func(io.Writer)) {
	sum := crc32.NewIEEE()
	copyTo(sum)
	require(sum.Sum32() == c.sum, "%s did not capture the output as it was printed", who)
}

func (c corpus) verifyFile(who, path string) {
	file := must(os.Open(path))
	defer file.Close()
	c.verify(who, func(w io.Writer) { must(io.Copy(w, file)) })
}

func (c corpus) String() string { return fmt.Sprintf("%d MiB", c.size>>20) }
