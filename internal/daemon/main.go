package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/store"
	"github.com/tend/tend/internal/files/config"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/home"
)

// partingTime is how long answers that are already written get to reach their clients.
const partingTime = 20 * time.Millisecond

// Main is the daemon's main function, for a process that a keeper has started.
// The process must exit when it returns.
func Main(dir home.Dir, extensions ...Extension) error {
	lock, err := dir.LockDaemon()
	if err != nil {
		return err
	}
	defer lock.Unlock()
	link, err := proto.Connect()
	if err != nil {
		return err
	}
	s, err := assemble(dir, link, extensions)
	if err != nil {
		return err
	}
	listener, err := dir.Listen()
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           s.Mux,
		ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			slog.Error("cannot accept clients", "error", err)
			s.life.end(replacing, "")
		}
	}()
	go s.listen(link)
	if err := link.Up(); err != nil {
		slog.Error("cannot tell the keeper that we are up", "error", err)
	}
	go s.renewKeeper(link)
	for _, start := range s.onReady {
		go start()
	}

	// A signal to the daemon alone ends only the daemon. The keeper's is passed on as a notice.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	select {
	case <-signals:
		s.life.end(replacing, "")
	case <-s.Store.Damaged():
		slog.Error("the store is damaged, so a new daemon takes over")
		s.life.end(replacing, "")
	case <-s.life.over:
	}
	s.wind(link, server)
	return nil
}

func assemble(dir home.Dir, link *proto.Client, extensions []Extension) (*Server, error) {
	keeper := backend.NewKeeper(link)
	s := &Server{Home: dir, Keeper: keeper.Hello(), started: time.Now()}
	s.life.init(dir)
	var err error
	if s.Settings, err = config.Load(dir.Config()); err != nil {
		return nil, err
	}
	if s.Store, err = store.Open(dir.Store()); err != nil {
		return nil, err
	}
	if s.Store.SetAside != "" {
		slog.Error("the store was corrupt, and has been set aside", "path", s.Store.SetAside)
	}
	if err := s.mount(keeper, extensions); err != nil {
		return nil, err
	}
	return s, s.Registry.Recover()
}

// listen passes the keeper's notices on, until it dies.
func (s *Server) listen(link *proto.Client) {
	for notice := range link.Notices() {
		s.memory.NoteWork()
		if notice.Kind == proto.Shutdown {
			s.life.end(stopping, "")
		} else {
			s.Registry.Notice(notice)
		}
	}
	s.life.end(keeperDead, "")
}

// wind does what must come before the exit.
func (s *Server) wind(link *proto.Client, server *http.Server) {
	parting := partingTime
	if s.life.how == stopping {
		for _, prepare := range s.onShutdown {
			prepare()
		}
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			<-link.Done()
			cancel()
		}()
		if err := s.Registry.Shutdown(ctx, s.life.by); err == nil {
			if err := link.Shutdown(); err != nil {
				slog.Error("cannot shut the keeper down", "error", err)
			}
		}
		// Streams that follow a process see its end first; the farewell ends the rest.
		time.Sleep(partingTime)
		s.life.sayFarewell()
		parting = time.Second
	}
	select {
	case <-link.Done():
		s.Registry.KeeperDied(proto.SavedExits(s.Home))
	default:
	}
	// Connections that are still open are cut by the exit, which their clients take
	// for a crash and ride out. Closing them first would look like clients leaving.
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	_ = server.Shutdown(ctx)
	s.Registry.Freeze()
	if err := s.Store.Close(); err != nil {
		slog.Error("cannot close the store", "error", err)
	}
}
