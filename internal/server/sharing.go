package server

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
)

// A client can forge any of these headers, but each only narrows whom it shares with.
var (
	addressHeaders = []string{
		"X-Forwarded-For", "Forwarded", "X-Real-IP", "X-Client-IP", "True-Client-IP", "CF-Connecting-IP", "X-Envoy-External-Address",
	}
	credentialHeaders = []string{
		"Authorization", "Proxy-Authorization", "X-API-Key", "API-Key", "Cookie", "OpenAI-Organization", "OpenAI-Project",
		// These name the web page, or the person whom a proxy or a front end has signed in.
		"Origin", "Remote-User", "X-Forwarded-User", "X-Forwarded-Email", "X-Auth-Request-User", "X-Auth-Request-Email",
		"CF-Access-Authenticated-User-Email", "Tailscale-User-Login", "X-OpenWebUI-User-ID",
	}
	addressAndPort = regexp.MustCompile(`(\.\d+|\]):\d+`)
)

// senderOf lists what tells a request's sender from others. It leaves out ports, which change with each connection.
func senderOf(r *http.Request) string {
	addresses := [][]string{{r.RemoteAddr}}
	for _, name := range addressHeaders {
		addresses = append(addresses, r.Header.Values(name))
	}
	credentials := [][]string{{r.URL.RawQuery}}
	for _, name := range credentialHeaders {
		credentials = append(credentials, r.Header.Values(name))
	}
	return addressAndPort.ReplaceAllString(fmt.Sprintf("%q", addresses), "$1") + fmt.Sprintf("%q", credentials)
}

// takeSharing names the requests that this one may share prefixes with: those of its salt or, with none, of its client.
func (s *Server) takeSharing(p *params) (salt, client string) {
	secret, cacheKey := p.text("cache_salt", ""), p.take("prompt_cache_key")
	switch {
	case s.config.NoPrefixCache:
		return rand.Text(), ""
	case secret != "":
		return fmt.Sprintf("%q %q", secret, cacheKey), ""
	}
	return "", fmt.Sprintf("%s %q %q %q", p.sender, p.take("user"), p.take("safety_identifier"), cacheKey)
}
