package api

// Routes that open and close the dashboard's port. Its token can answer permission
// requests, so they are refused to the same callers as [NotificationRespond].
const (
	UIOpen  Call[UIRequest, UI]         = "/v1/ui/open"
	UIClose Call[UICloseRequest, Empty] = "/v1/ui/close"
)

// UIRequest opens the dashboard's port, unless it is open already.
type UIRequest struct {
	// Listen is PORT or HOST:PORT. The default is loopback, on the last port used if that is free.
	Listen string `json:"listen,omitempty"`
	// PageOrigin asks for a token with which pages of that origin can list their own resources, and no more.
	PageOrigin string `json:"page_origin,omitempty"`
}

// UI says how to reach the dashboard's port.
type UI struct {
	// URL is the dashboard, with its token; for a page, the address to connect to.
	URL   string `json:"url"`
	Token string `json:"token"`
	// LaunchURL leads to URL once, within a minute. It is for a browser's command line, which other users can read.
	LaunchURL string `json:"launch_url,omitempty"`
	// Origin is the page's, as browsers write it, and Module is where it can import the registry from.
	Origin string `json:"origin,omitempty"`
	Module string `json:"module,omitempty"`
	// Exposed says that other machines can reach the port.
	Exposed bool `json:"exposed,omitempty"`
}

// UICloseRequest closes the port and revokes every token, or with PageOrigin, revokes only that origin's.
type UICloseRequest struct {
	PageOrigin string `json:"page_origin,omitempty"`
}
