package page

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Fetch gets the real page, as Markdown if the site offers that, else as the text of its HTML.
func Fetch(ctx context.Context, pageURL string) (Version, error) {
	text, err := fetch(ctx, pageURL)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if err != nil {
		return Version{}, fmt.Errorf("the live page %s cannot be had: %w", pageURL, err)
	}
	return Version{URL: pageURL, Name: Live, Text: text}, nil
}

func fetch(ctx context.Context, pageURL string) (string, error) {
	const mostBytes = 10 << 20
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, pageURL, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Accept", "text/markdown, text/plain;q=0.9, text/html;q=0.8")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	raw, err := io.ReadAll(io.LimitReader(resp.Body, mostBytes+1))
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	text := string(raw)
	switch {
	case resp.StatusCode != http.StatusOK:
		return "", fmt.Errorf("the server answered %s", resp.Status)
	case err != nil:
		return "", err
	case len(raw) > mostBytes:
		return "", fmt.Errorf("it is larger than %d bytes", mostBytes)
	case strings.Contains(kind, "html"):
		text = Text(raw)
	case !strings.HasPrefix(kind, "text/"):
		return "", fmt.Errorf("it is %q, and not text", kind)
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("it has no text; a page that scripts draw cannot be read")
	}
	return strings.ToValidUTF8(text, "\ufffd"), nil
}
