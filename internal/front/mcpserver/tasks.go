package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend/api"
)

// tasksExtension lets a client follow a long call by a handle, in place of holding it open.
const tasksExtension = "io.modelcontextprotocol/tasks"

const (
	// taskAfter is how long a call has to answer in the ordinary way.
	taskAfter = time.Second
	// taskPatience is the length of a task's wait for which the model gave none.
	taskPatience = api.Duration(time.Hour)
	// taskRetention is how long a task is kept once it has ended.
	taskRetention = time.Hour
	taskPoll      = time.Second
	// maxTasks bounds the tasks that are kept. Past it, a call blocks as for any other client.
	maxTasks = 1024
)

// A task is a call that goes on after its request has been answered.
type task struct {
	id      string
	window  *window
	created time.Time
	cancel  context.CancelFunc
	done    chan struct{}

	// These are set before done is closed. A call that was cancelled is nil.
	call  *call
	ended time.Time

	mu sync.Mutex
	// result is set once the client has been sent it.
	result *mcp.CallToolResult
}

// tasks holds the tasks that a client may ask about. Its zero value is ready for use.
type tasks struct {
	mu   sync.Mutex
	byID map[string]*task
}

func (all *tasks) add(t *task) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID == nil {
		all.byID = map[string]*task{}
	}
	if len(all.byID) >= maxTasks {
		return false
	}
	all.byID[t.id] = t
	return true
}

func (all *tasks) remove(t *task) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, t.id)
}

func (all *tasks) find(id string) (*task, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if t := all.byID[id]; t != nil {
		return t, nil
	}
	message := fmt.Sprintf("there is no task %.64q; a task is kept for %s after its end, and process_list shows what runs", id, taskRetention)
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}

type taskParams struct {
	mcp.ParamsBase
	TaskID string `json:"taskId"`
}

// acknowledgement is the answer to tasks/cancel and tasks/update, and the start of every other.
type acknowledgement struct {
	mcp.ResultBase
	ResultType string `json:"resultType"`
}

type taskStatus struct {
	acknowledgement
	TaskID         string              `json:"taskId"`
	Status         string              `json:"status"`
	CreatedAt      string              `json:"createdAt"`
	LastUpdatedAt  string              `json:"lastUpdatedAt"`
	TTLMs          *int64              `json:"ttlMs"`
	PollIntervalMs int64               `json:"pollIntervalMs"`
	Result         *mcp.CallToolResult `json:"result,omitempty"`
}

func (t *task) working(resultType string) *taskStatus {
	return &taskStatus{
		acknowledgement: acknowledgement{ResultType: resultType}, TaskID: t.id, Status: "working",
		CreatedAt: timestamp(t.created), LastUpdatedAt: timestamp(t.created), PollIntervalMs: taskPoll.Milliseconds(),
	}
}

// offerTasks declares the extension's methods. serveTasks answers them, since it alone sees a request's exchange.
func (s *server) offerTasks() {
	for _, method := range []string{"tasks/get", "tasks/cancel", "tasks/update"} {
		// It fails only for the name of a standard method.
		_ = mcp.AddReceivingCustomMethod(s.sdk, method, func(context.Context, *mcp.ServerSession, *taskParams) (*acknowledgement, error) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "taskId is missing"}
		})
	}
}

func (s *server) serveTasks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil && s.tools[call.Params.Name].long && wantsTasks(call) {
			t := &task{id: rand.Text(), window: s.agentWindow(ctx, call), created: time.Now(), done: make(chan struct{})}
			var life context.Context
			if life, t.cancel = context.WithCancel(context.WithoutCancel(ctx)); s.tasks.add(t) {
				return s.startTask(ctx, life, t, call)
			}
			t.cancel()
		}
		params, ok := request.GetParams().(*taskParams)
		if !ok || params == nil {
			return next(ctx, method, request)
		}
		t, err := s.tasks.find(params.TaskID)
		switch {
		case err != nil:
			return nil, err
		case method == "tasks/get":
			return s.reportTask(ctx, t, request), nil
		case method == "tasks/cancel":
			t.cancel()
		}
		// No task asks for input, so an update has nothing to answer.
		return &acknowledgement{ResultType: "complete"}, nil
	}
}

func wantsTasks(request *mcp.CallToolRequest) bool {
	capabilities := request.ClientCapabilities()
	return capabilities != nil && capabilities.Extensions[tasksExtension] != nil && request.ProtocolVersion() >= firstStateless
}

// startTask runs a call for as long as life lasts. ctx is that of the request, which gets the result only if it comes soon.
func (s *server) startTask(ctx, life context.Context, t *task, request *mcp.CallToolRequest) (mcp.Result, error) {
	if !s.admit() {
		s.tasks.remove(t)
		t.cancel()
		return nil, errShuttingDown
	}
	go func() {
		defer s.calls.Done()
		defer close(t.done)
		defer t.cancel()
		c := &call{host: host{patience: taskPatience, limit: api.Forever}, task: true}
		if s.execute(life, t.window, c, s.tools[request.Params.Name], request.Params.Arguments) {
			t.call = c
		} else {
			c.settle(false)
		}
		t.ended = time.Now()
	}()
	select {
	case <-t.done:
	case <-ctx.Done():
		t.cancel()
		<-t.done
	case <-time.After(taskAfter):
		go s.retain(t)
		return t.working("task"), nil
	}
	s.tasks.remove(t)
	if t.call == nil {
		s.exchanges.find(request.Extra.Header).cancel()
		return nil, errors.New("the call was cancelled")
	}
	return s.answer(t.window, t.call, request, ctx.Err() != nil), nil
}

// retain forgets a task some time after its end. If nobody fetched its result, a later reply carries its events.
func (s *server) retain(t *task) {
	<-t.done
	select {
	case <-time.After(taskRetention):
	case <-s.life.Done():
	}
	s.tasks.remove(t)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.result == nil && t.call != nil {
		t.call.settle(false)
	}
}

// reportTask answers tasks/get. A result counts as read only once it has been written.
func (s *server) reportTask(ctx context.Context, t *task, request mcp.Request) *taskStatus {
	status := t.working("complete")
	select {
	case <-t.done:
	default:
		return status
	}
	status.Status, status.LastUpdatedAt = "cancelled", timestamp(t.ended)
	status.TTLMs = new((t.ended.Sub(t.created) + taskRetention).Milliseconds())
	if t.call != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.result == nil {
			t.result = s.answer(t.window, t.call, request, ctx.Err() != nil)
		}
		status.Status, status.Result = "completed", t.result
	}
	return status
}
