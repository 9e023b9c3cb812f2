package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/infer/infer/internal/load/modelfile"
)

// environment holds the settings that Python's huggingface_hub reads, with its defaults.
type environment struct {
	cacheDir                         string
	noLinks                          bool
	endpoint                         *url.URL
	token                            string
	withholdToken                    bool
	offline                          error // why requests are forbidden, if they are
	metadataTimeout, downloadTimeout time.Duration
}

func readEnvironment() (environment, error) {
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	env := environment{
		noLinks: isOn("HF_HUB_DISABLE_SYMLINKS"), withholdToken: isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN"), offline: readOffline(),
	}
	var errs [5]error
	env.cacheDir, errs[0] = expandPath(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")))
	env.endpoint, errs[1] = readEndpoint()
	env.token, errs[2] = readToken(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	env.metadataTimeout, errs[3] = readTimeout("HF_HUB_ETAG_TIMEOUT")
	env.downloadTimeout, errs[4] = readTimeout("HF_HUB_DOWNLOAD_TIMEOUT")
	return env, errors.Join(errs[:]...)
}

func isOn(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// readOffline lets any value of the newer name decide, even 0.
func readOffline() error {
	variable := "HF_HUB_OFFLINE"
	if os.Getenv(variable) == "" {
		variable = "TRANSFORMERS_OFFLINE"
	}
	if isOn(variable) {
		return fmt.Errorf("%s is set: unset it, or name a model that is in the cache or in a folder", variable)
	}
	return nil
}

var variableInPath = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// expandPath does what no shell has done to a value from an env file or a service's unit. Unlike os.ExpandEnv, and
// like Python, it leaves the name of an unset variable as it is.
func expandPath(path string) (string, error) {
	path = variableInPath.ReplaceAllStringFunc(path, func(reference string) string {
		value, isSet := os.LookupEnv(strings.Trim(reference, "${}"))
		if !isSet {
			return reference
		}
		return value
	})
	rest, inHome := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/")
	if !inHome {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the model cache (%w): set HF_HUB_CACHE", err)
	}
	return filepath.Join(home, rest), nil
}

func readEndpoint() (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT must be an address such as https://huggingface.co")
	}
	return endpoint, nil
}

func readToken(savedAt string) (string, error) {
	token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")))
	path, err := expandPath(savedAt)
	if token == "" && err == nil {
		saved, _ := modelfile.Read(path, 1<<20) // in a shared cache it is often another user's, and unreadable
		token = strings.TrimSpace(string(saved))
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("the token, from HF_TOKEN, HUGGING_FACE_HUB_TOKEN or else %s, must be one line of UTF-8 text", savedAt)
	}
	return token, nil
}

func readTimeout(variable string) (time.Duration, error) {
	const year = 365 * 24 * 60 * 60 // "for ever" must not overflow
	text := cmp.Or(os.Getenv(variable), "10")
	seconds, err := strconv.ParseFloat(text, 64)
	if err == nil && seconds > 0 {
		return time.Duration(min(seconds, year) * float64(time.Second)), nil
	}
	return 0, fmt.Errorf("%s must be a number of seconds above zero, not %q", variable, text)
}
