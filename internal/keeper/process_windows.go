package keeper

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/tree"
)

// orphanVariable tells a detached keeper that it has already shed its parent.
const orphanVariable = "TEND_ORPHANED"

// takeOverProcess doesn't return in the first of a detached keeper's two processes.
func takeOverProcess(shutdown chan<- os.Signal, detached bool) {
	if detached && os.Getenv(orphanVariable) == "" {
		// Hosts end their MCP server's tree by following parent links, and this breaks the chain.
		again := exec.Command(os.Args[0], os.Args[1:]...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), orphanVariable+"=1"), os.Stdout, os.Stderr
		if again.Start() == nil {
			os.Exit(0)
		}
	}
	_ = os.Unsetenv(orphanVariable)
	// Whoever started us may ignore Ctrl-C, and every command would inherit that.
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetConsoleCtrlHandler").Call(0, 0)
	signal.Notify(shutdown, syscall.SIGTERM)
	if detached {
		// Commands share this console, and one may send Ctrl-C to all that is on it.
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	} else {
		signal.Notify(shutdown, os.Interrupt)
	}
	_ = os.Chdir(`\`)
}

// surroundingsWarning tells of a job that we could not leave, and that will take us with it.
func surroundingsWarning() string {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	const ownJob = 0
	err := windows.QueryInformationJobObject(ownJob, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	if err != nil || limits.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE == 0 {
		return ""
	}
	return "tend and all its processes will end with the program that started it, whose Job Object it cannot leave; " +
		"to avoid that, run `tend daemon stop` and then `tend ps` in a terminal of your own"
}

func closeOutput() { _, _ = os.Stdout.Close(), os.Stderr.Close() }

// forkDaemon starts a daemon, and returns our end of its link and of its stderr.
func forkDaemon(tracker *tree.Tracker, observer tree.Observer, program string, env []string) (*tree.Tree, io.ReadWriteCloser, io.ReadCloser, error) {
	var ours, theirs files
	defer ours.close()
	defer theirs.close()
	for fd := range 3 {
		readEnd, writeEnd, err := pipe()
		if err != nil {
			return nil, nil, nil, err
		}
		if fd == 0 {
			readEnd, writeEnd = writeEnd, readEnd
		}
		ours, theirs = append(ours, readEnd), append(theirs, writeEnd)
	}
	p := process{
		program: program, line: windows.ComposeCommandLine([]string{program, "daemon", "run"}),
		dir: filepath.VolumeName(program) + `\`, env: withVariable(env, proto.LinkVariable, "1"), standard: theirs,
	}
	started, err := p.start(tracker, "", 0, observer)
	if err != nil {
		return nil, nil, nil, err
	}
	link, stderr := proto.Duplex{In: ours[1], Out: ours[0]}, ours[2]
	ours = nil
	return started, link, stderr, nil
}

type files []*os.File

func (f *files) close() {
	for _, file := range *f {
		_ = file.Close()
	}
}

// pipe makes ends that aren't inherited unless asked for, with more room than the default 4 KiB.
func pipe() (readEnd, writeEnd *os.File, err error) {
	var r, w windows.Handle
	if err := windows.CreatePipe(&r, &w, nil, 64<<10); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(r), "pipe"), os.NewFile(uintptr(w), "pipe"), nil
}

// process is what CreateProcess needs. It has either standard files or a pseudo-console.
type process struct {
	program, line, dir string
	env                []string
	standard           []*os.File
	console            windows.Handle
}

// start runs p in a job of its own, from before its first instruction.
func (p *process) start(tracker *tree.Tracker, run string, mark tree.Mark, observer tree.Observer) (*tree.Tree, error) {
	var info windows.ProcessInformation
	started, err := tracker.Start(run, mark, observer, func() (int, error) {
		err := p.createSuspended(&info)
		return int(info.ProcessId), err
	})
	if info.Process == 0 {
		return nil, err
	}
	if err == nil {
		_, err = windows.ResumeThread(info.Thread)
	}
	if err != nil {
		_ = windows.TerminateProcess(info.Process, 1)
	}
	_, _ = windows.CloseHandle(info.Thread), windows.CloseHandle(info.Process)
	return started, err
}

func (p *process) createSuspended(info *windows.ProcessInformation) error {
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return err
	}
	defer attributes.Delete()
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	// With no handles given, this keeps a terminal's program from getting ours.
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(startup)), windows.STARTF_USESTDHANDLES
	flags := uint32(windows.CREATE_SUSPENDED | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT)

	if p.console != 0 {
		// The attribute's value is the handle itself, not its address.
		err = attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, *(*unsafe.Pointer)(unsafe.Pointer(&p.console)), unsafe.Sizeof(p.console))
	} else {
		// It shares our console, so no window opens, and its own group lets a break reach it alone.
		flags |= windows.CREATE_NEW_PROCESS_GROUP
		if _, err := windows.GetConsoleCP(); err != nil { // we have none, as under a service manager
			flags |= windows.CREATE_NO_WINDOW
		}
		handles := make([]windows.Handle, len(p.standard))
		for i, file := range p.standard {
			handles[i] = inheritable(file)
		}
		startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]
		handles = slices.Compact(handles)
		err = attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(handles[0]))
	}
	if err != nil {
		return err
	}

	var dir *uint16
	if p.dir != "" {
		dir = wide(p.dir)
	}
	env := slices.SortedFunc(slices.Values(p.env), func(a, b string) int { return strings.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
	return windows.CreateProcess(wide(p.program), wide(p.line), nil, nil, p.console == 0, flags,
		wide(strings.Join(env, "\x00")+"\x00"), dir, &startup.StartupInfo, info)
}

// inheritable is safe beside other starts, since each lists the handles that its child gets.
func inheritable(file *os.File) windows.Handle {
	handle := windows.Handle(file.Fd())
	_ = windows.SetHandleInformation(handle, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
	return handle
}

func wide(text string) *uint16 { return &utf16.Encode([]rune(text + "\x00"))[0] }
