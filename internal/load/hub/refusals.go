package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const alternativesToHub = "name a folder that holds the model, set HF_ENDPOINT to a mirror, " +
	"try the small model smollm2, or time random:tinyllama, which needs no download"

var (
	errNoSuchModel    = errors.New("there is no such folder here and no such model on the hub: check the spelling, or set HF_TOKEN if it is private")
	errNoSuchRevision = errors.New("the hub has no such revision: check what follows the @, or update a cached model with `infer pull`")
	errBadToken       = errors.New("the hub rejects the token: correct or unset HF_TOKEN, or log in again")
	// errBareNotFound is a mirror's 404, which does not say whether the file, the revision or the model is missing.
	errBareNotFound = fmt.Errorf("%w (HTTP 404)", errAbsent)
)

// statusError tells the hub's refusals apart.
func (c *client) statusError(response *http.Response) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	plain := fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	message := response.Header.Get("X-Error-Message")
	if message != "" {
		plain = fmt.Errorf("%w, %.200q", plain, message)
	}
	var refusal error
	switch {
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return busyError(plain, response)
	case code == "EntryNotFound":
		return errAbsent
	case code == "" && status == http.StatusNotFound:
		return errBareNotFound
	case code == "GatedRepo":
		refusal = fmt.Errorf("the model is gated: accept its terms at %s/%s, and set HF_TOKEN to that account's token", c.env.endpoint.Redacted(), c.id)
	case code == "RevisionNotFound":
		refusal = errNoSuchRevision
	case c.env.token != "" && strings.HasPrefix(message, "Invalid credentials"):
		refusal = errBadToken
	case code == "RepoNotFound" || status == http.StatusUnauthorized: // to strangers, a wrong name looks like a private model
		refusal = errNoSuchModel
	default:
		refusal = fmt.Errorf("%s refuses it (%w): check the name and HF_TOKEN, or %s", c.env.endpoint.Redacted(), plain, alternativesToHub)
	}
	if c.env.token != "" && (status == http.StatusUnauthorized || code == "GatedRepo") {
		refusal = c.explainUnsentToken(refusal, response.Request.URL)
	}
	return unavailableError{refusal}
}

// explainUnsentToken tells a user who has set a token why the host that refused did not get it, if it did not.
func (c *client) explainUnsentToken(refusal error, asked *url.URL) error {
	switch {
	case c.env.withholdToken:
		return fmt.Errorf("%w; no token was sent, since HF_HUB_DISABLE_IMPLICIT_TOKEN is set", refusal)
	case !c.isEndpoint(asked):
		return fmt.Errorf("%w; HF_ENDPOINT redirects to %s, which gets the token only if it is HF_ENDPOINT itself", refusal, asked.Host)
	}
	return refusal
}

// explainSize adds to a failed download that only a mirror would serve one of its files over plain HTTP.
func explainSize(failure error, files ...file) error {
	const mostPlainBytes = 50_000_000_000
	needsXet := slices.ContainsFunc(files, func(f file) bool { return f.size > mostPlainBytes })
	if !needsXet || errors.Is(failure, context.Canceled) {
		return failure
	}
	return fmt.Errorf("%w; the hub serves a file of over 50 GB only through Xet, which is not supported: "+
		"fetch it into the cache with Python's `hf download`, or choose one that is split into parts", failure)
}
