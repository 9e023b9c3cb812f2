package hub

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

// checkRedirect follows a redirect to any host. A request for metadata stops once it has them all, since a
// storage host's signed address may be good for GET alone.
func (c *client) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if next.Method == http.MethodHead && linkedMetadata(next.Response).isComplete() {
		return http.ErrUseLastResponse
	}
	if len(earlier) >= maxRedirects {
		return errors.New("too many redirects")
	}
	c.authorize(next)
	return nil
}

// authorize gives the token to the endpoint alone. net/http would pass it on to subdomains and other ports.
func (c *client) authorize(request *http.Request) {
	request.Header.Del("Authorization")
	if c.env.token != "" && !c.env.withholdToken && c.isEndpoint(request.URL) {
		request.Header.Set("Authorization", "Bearer "+c.env.token)
	}
}

// isEndpoint allows for an upgrade to HTTPS.
func (c *client) isEndpoint(address *url.URL) bool {
	return strings.EqualFold(address.Host, c.env.endpoint.Host) && (address.Scheme == c.env.endpoint.Scheme || address.Scheme == "https")
}

// metadata is what the hub's headers say of a file.
type metadata struct{ commit, etag, size string }

func (m metadata) isComplete() bool { return m.commit != "" && m.etag != "" && m.size != "" }

// linkedMetadata reads a response and the redirects that led to it. The earliest word holds: it is the hub's.
func linkedMetadata(response *http.Response) (m metadata) {
	for ; response != nil; response = response.Request.Response {
		m.commit = cmp.Or(response.Header.Get("X-Repo-Commit"), m.commit)
		m.etag = cmp.Or(response.Header.Get("X-Linked-Etag"), m.etag)
		m.size = cmp.Or(response.Header.Get("X-Linked-Size"), m.size)
	}
	return m
}
