package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// Status describes the daemon and its keeper.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return call(ctx, c, api.DaemonStatus, api.Empty{})
}

// RestartDaemon replaces the daemon, which rereads its settings, and describes
// the new one. Commands go on running.
func (c *Client) RestartDaemon(ctx context.Context) (api.Status, error) {
	if _, err := call(ctx, c, api.DaemonRestart, api.Empty{}); err != nil {
		return api.Status{}, err
	}
	return c.Status(ctx) // the old daemon answers nothing more
}

// Shutdown ends every process, the daemon and the keeper, and returns once they
// are gone. It succeeds if there is no daemon, and starts one only after a killed keeper.
func (c *Client) Shutdown(ctx context.Context, req api.ShutdownRequest) error {
	if c.options.Dial == nil && c.local.home.KeeperDied() {
		// Its commands may live on, and only a daemon knows them.
		if err := c.local.launch(); err != nil {
			return api.Errorf(api.Unavailable, "cannot end the commands of a keeper that was killed: %v", err)
		}
	}
	_, err := call(withoutStarting(ctx), c, api.DaemonStop, req)
	if c.options.Dial != nil {
		return err
	}
	if err != nil && (api.KindOf(err) != api.Unavailable || c.local.home.KeeperRunning()) {
		return err
	}
	for retry := newRetry(); c.local.home.KeeperRunning(); {
		if !retry.pause(ctx) {
			return api.Errorf(api.Failure, "the keeper is still running; see %s", c.local.home.DaemonLog())
		}
	}
	return nil
}
