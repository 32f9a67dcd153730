//go:build darwin || linux

package tree

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"
)

func TestParseProcArgs(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"as it started":               {"/bin/sh\x00\x00\x00sh\x00\x00x\x00A=1\x00\x00ptr_munge=\x00", `["sh" "" "x"] ["A=1" "ptr_munge="]`},
		"an argument like a variable": {"/usr/bin/grep\x00\x00grep\x00-r\x00TEND_RUN=r\x00A=1\x00", `["grep" "-r" "TEND_RUN=r"] ["A=1"]`},
		"a short title":               {"/opt/node\x00\x00npm\x00\x00\x00\x00\x00\x00\x00\x00TEND_RUN=r\x00A=1\x00", `["npm"] ["TEND_RUN=r" "A=1"]`},
		"a title that fills the room": {"/opt/node\x00\x00next-server\x00TEND_RUN=r\x00A=1\x00B=2\x00", `["next-server"] ["TEND_RUN=r" "A=1" "B=2"]`},
		"a system program":            {"/bin/sleep\x00\x00sleep\x001\x002\x00", `["sleep" "1" "2"] []`},
	} {
		args, env := parseProcArgs(append(binary.NativeEndian.AppendUint32(nil, 3), c.data...))
		if got := fmt.Sprintf("%q %q", args, env); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAnExitingProcessIsDead(t *testing.T) {
	const running, zombie, usual, exiting = 2, 5, 0x4004, 0x6004 // P_EXEC and P_LP64, and then P_WEXIT too
	if isEnding(running, usual) || !isEnding(running, exiting) || !isEnding(zombie, usual) {
		t.Error("p_stat and p_flag are misread")
	}
}

func TestParseRusageInfo(t *testing.T) {
	// struct rusage_info_v2, from sys/resource.h.
	info := struct {
		UUID                                                                                                       [16]byte
		User, System, IdleWakeups, InterruptWakeups, Pageins, Wired, Resident, Footprint, Start, Exit              uint64
		ChildUser, ChildSystem, ChildIdleWakeups, ChildInterruptWakeups, ChildPageins, ChildElapsed, Read, Written uint64
	}{User: 18e6, System: 6e6, Resident: 900, Footprint: 700, ChildUser: 36e6, ChildSystem: 12e6, ChildElapsed: 1}
	var data [rusageInfoSize]byte
	if n, err := binary.Encode(data[:], binary.NativeEndian, info); n != len(data) {
		t.Fatal(n, err)
	}
	const appleTick = 1e9 / 24e6
	if got := parseRusageInfo(data, appleTick); got.cpu.Round(time.Millisecond) != time.Second || got.childrenCPU.Round(time.Millisecond) != 2*time.Second || got.footprint != 700 {
		t.Errorf("got %+v", got)
	}
}
