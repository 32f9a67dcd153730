package tend

import (
	"context"

	"github.com/tend/tend/api"
)

// OpenUI opens the dashboard's port if need be, and returns its address and a token.
func (c *Client) OpenUI(ctx context.Context, req api.UIRequest) (api.UI, error) {
	return call(ctx, c, api.UIOpen, req)
}

// CloseUI closes the dashboard's port, or revokes one origin's token.
func (c *Client) CloseUI(ctx context.Context, req api.UICloseRequest) error {
	_, err := call(ctx, c, api.UIClose, req)
	return err
}
