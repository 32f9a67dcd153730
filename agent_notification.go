package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// Notifications returns what agents have told or asked the person, and the remembered answers.
func (c *Client) Notifications(ctx context.Context) (api.NotificationListResult, error) {
	return call(ctx, c, api.NotificationList, api.Empty{})
}

// MarkRead marks notifications as read; with no ids, all of them.
func (c *Client) MarkRead(ctx context.Context, ids ...string) error {
	_, err := call(ctx, c, api.NotificationRead, api.MarkReadRequest{IDs: ids})
	return err
}

// Respond answers a permission request. It is refused to an agent's lease, and
// to a program that tend runs.
func (c *Client) Respond(ctx context.Context, req api.RespondRequest) (api.Notification, error) {
	return call(ctx, c, api.NotificationRespond, req)
}

// Forget drops remembered answers, so that the person is asked again.
func (c *Client) Forget(ctx context.Context, req api.ForgetRequest) (api.ForgetResult, error) {
	return call(ctx, c, api.NotificationForget, req)
}

// ClearNotifications deletes notifications; with no ids, all but the requests that wait for an answer.
func (c *Client) ClearNotifications(ctx context.Context, ids ...string) (api.ClearResult, error) {
	return call(ctx, c, api.NotificationClear, api.ClearRequest{IDs: ids})
}
