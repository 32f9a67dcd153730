package tend

import (
	"context"
	"iter"
	"maps"

	"github.com/tend/tend/api"
)

// Stack makes the calls about a workspace's processes as a whole.
type Stack struct{ Client *Client }

// Declared returns the processes that the project declares and [Client.Up] would start now.
func (s Stack) Declared(ctx context.Context, req api.ProjectRequest) (api.DeclaredList, error) {
	req.Origin = s.Client.origin(req.Origin)
	return call(ctx, s.Client, api.ListDeclared, req)
}

// Env returns what the project adds to the environment, with its secrets.
func (s Stack) Env(ctx context.Context, req api.ProjectRequest) (api.ProjectEnvironment, error) {
	req.Origin = s.Client.origin(req.Origin)
	return call(ctx, s.Client, api.ProjectEnv, req)
}

// Resume starts again the servers that a reboot or a stop of the daemon ended.
func (s Stack) Resume(ctx context.Context, req api.ResumeRequest) (api.ResumeResult, error) {
	return call(ctx, s.Client, api.Resume, req)
}

// Logs streams the lines of several processes in the order of their writing.
// No line is lost or repeated across a cut connection.
func (s Stack) Logs(ctx context.Context, req api.MergedLogsRequest) iter.Seq2[api.MergedChunk, error] {
	return stream(ctx, s.Client, api.MergedLogs, req, func(req *api.MergedLogsRequest, chunk api.MergedChunk) bool {
		cursors := map[string]int64{} // the first map is the caller's
		maps.Copy(cursors, req.Cursors)
		maps.Copy(cursors, chunk.Cursors)
		req.Cursors = cursors
		return true
	})
}

// Read returns the output of several processes, within one budget.
func (s Stack) Read(ctx context.Context, req api.ReadMergedRequest) (api.MergedResult, error) {
	return call(ctx, s.Client, api.ReadMerged, req)
}
