package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/infer/infer/internal/load/hub/layout"
	"github.com/infer/infer/internal/load/modelfile"
	"github.com/infer/infer/internal/machine"
)

// The largest downloads. The second keeps a sum of sizes from overflowing.
const (
	maxTextBytes    = 256_000_000
	maxWeightsBytes = 10_000_000_000_000
)

// safeEtag is an etag that can be a blob's file name.
var safeEtag = regexp.MustCompile(`^[\w-]{1,128}$`)

// client asks the hub about one repository.
type client struct {
	env  environment
	id   string
	http *http.Client
}

func (c *client) fileURL(revision, name string) string {
	path := url.URL{Path: name}
	return fmt.Sprintf("%s/%s/resolve/%s/%s", c.env.endpoint, c.id, url.PathEscape(revision), path.EscapedPath())
}

// head describes a file, and names the commit that the revision stands at.
func (c *client) head(ctx context.Context, revision, name string) (f file, commit string, err error) {
	err = c.request(ctx, http.MethodHead, c.fileURL(revision, name), new(int64), c.env.metadataTimeout, func(response *http.Response) error {
		f, commit, err = c.parseMetadata(name, response)
		return err
	})
	return f, commit, err
}

func (c *client) parseMetadata(name string, response *http.Response) (f file, commit string, err error) {
	linked := linkedMetadata(response)
	commit, etag, size := linked.commit, linked.etag, linked.size
	if response.StatusCode == http.StatusOK { // a redirect's own ETag and length are not the file's
		etag, size = cmp.Or(etag, response.Header.Get("ETag")), cmp.Or(size, response.Header.Get("Content-Length"))
	}
	f = file{name: name, etag: strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)}
	f.size, err = strconv.ParseInt(size, 10, 64)
	if err != nil || f.size < 0 || !safeEtag.MatchString(f.etag) || !commitHash.MatchString(commit) {
		return file{}, "", unavailableError{fmt.Errorf(
			"%s does not answer as a hub does (HTTP %d, commit %.50q, etag %.70q, size %.20q): check HF_ENDPOINT, and any proxy or login page",
			c.env.endpoint.Redacted(), response.StatusCode, commit, etag, size)}
	}
	limit := int64(maxTextBytes)
	if strings.HasSuffix(name, ".safetensors") || layout.IsGGUF(name) {
		limit = maxWeightsBytes
	}
	if f.size > limit {
		return file{}, "", fmt.Errorf("%s is %s, over the limit of %s", name, machine.FormatBytes(f.size), machine.FormatBytes(limit))
	}
	return f, commit, nil
}

// get writes the rest of a file to its draft.
func (c *client) get(ctx context.Context, commit string, d *draft) error {
	err := c.request(ctx, http.MethodGet, c.fileURL(commit, d.want.name), &d.size, c.env.downloadTimeout, func(response *http.Response) error {
		if response.StatusCode != http.StatusPartialContent { // the server ignores ranges
			err := d.restart()
			if err != nil {
				return err
			}
		}
		_, err := io.Copy(d, response.Body)
		_, brokeOff := errors.AsType[transientError](err)
		if d.size == d.want.size && brokeOff {
			return nil
		} else if d.size < d.want.size && err == nil {
			return transientError{cause: io.ErrUnexpectedEOF}
		}
		return err
	})
	if errors.Is(err, errAbsent) {
		return errors.New("the hub lists it but does not serve it (HTTP 404): try again, or check HF_ENDPOINT")
	}
	return err
}

// list has the size of each file of a revision.
func (c *client) list(ctx context.Context, revision string) (map[string]int64, error) {
	address := fmt.Sprintf("%s/api/models/%s/revision/%s?blobs=true", c.env.endpoint, c.id, url.PathEscape(revision))
	var info struct {
		Files []struct {
			Name string `json:"rfilename"`
			Size int64  `json:"size"`
		} `json:"siblings"`
	}
	err := c.request(ctx, http.MethodGet, address, new(int64), c.env.metadataTimeout, func(response *http.Response) error {
		return json.NewDecoder(io.LimitReader(response.Body, modelfile.MaxConfigBytes)).Decode(&info)
	})
	sizes := map[string]int64{}
	for _, f := range info.Files {
		sizes[f.Name] = f.Size
	}
	return sizes, err
}
