package storage

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// link is the claims of a signed link's token. The policies are asked when it is signed, and not when it is used.
type link struct {
	URL    string `json:"url"` // the bucket and the name
	Scope  string `json:"scope"`
	Owner  string `json:"owner,omitempty"`
	Upsert *bool  `json:"upsert,omitempty"`
	jwt.RegisteredClaims
}

const (
	toDownload = "download"
	toUpload   = "upload"

	uploadLinkSeconds = 2 * 60 * 60
)

func (c *call) token(l link, seconds int) string {
	now := time.Now()
	l.IssuedAt, l.ExpiresAt = jwt.NewNumericDate(now), jwt.NewNumericDate(time.Unix(now.Unix()+int64(seconds), 0))
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, l).SignedString([]byte(c.Keys.Secret)) // HMAC takes any bytes
	return signed
}

// followed returns the request's link, if it was signed for this file and scope.
func (c *call) followed(scope string) (l link, err error) {
	query := c.request.URL.Query()
	if !query.Has("token") {
		return l, malformed("querystring must have required property 'token'")
	}
	switch _, err := c.verify(query.Get("token"), &l); {
	case err != nil:
		return l, refuse(http.StatusBadRequest, "InvalidJWT", "", err.Error())
	case l.Scope != scope:
		return l, refuse(http.StatusBadRequest, "InvalidSignature", "", "Token is not scoped for "+scope)
	case l.URL != c.bucket+"/"+c.name || l.ExpiresAt == nil:
		return l, refuse(http.StatusBadRequest, "InvalidSignature", "", "Invalid signature")
	}
	return l, nil
}

func (c *call) downloadLink(root, name string, seconds int) string {
	path := c.bucket + "/" + name
	return root + "/sign/" + path + "?token=" + c.token(link{URL: path, Scope: toDownload}, seconds)
}

// sign needs the policy for select, even in a public bucket.
func (c *call) sign() (any, error) {
	var body struct {
		ExpiresIn json.Number
		Transform map[string]any
	}
	_, readErr := c.read(&body, "expiresIn")
	seconds, err := whole("body/expiresIn", body.ExpiresIn, 1, 1)
	if err = cmp.Or(readErr, err, checkBucketName(c.bucket), checkName(c.name)); err != nil {
		return nil, err
	}
	if _, err := c.findObject(asCaller, c.bucket, c.name); err != nil {
		return nil, err
	}
	root := "/object"
	if len(body.Transform) > 0 {
		root = "/render/image"
	}
	return map[string]string{"signedURL": c.downloadLink(root, c.name, seconds)}, nil
}

func (c *call) signMany() (any, error) {
	var body struct {
		ExpiresIn json.Number
		Paths     []string
	}
	_, readErr := c.read(&body, "expiresIn", "paths")
	seconds, err := whole("body/expiresIn", body.ExpiresIn, 1, 1)
	if err = cmp.Or(readErr, err, checkBucketName(c.bucket)); err != nil {
		return nil, err
	} else if len(body.Paths) == 0 {
		return nil, malformed("body/paths must NOT have fewer than 1 items")
	} else if len(body.Paths) > 1000 {
		return nil, malformed("body/paths must NOT have more than 1000 items")
	}
	found, _, err := query[string](c, asCaller,
		"select to_json(name) from storage.objects where bucket_id = $1 and name = any (array(select json_array_elements_text($2)))",
		c.bucket, body.Paths)
	var links []map[string]any
	for _, name := range body.Paths {
		item := map[string]any{"path": name, "signedURL": nil, "error": "Either the object does not exist or you do not have access to it"}
		if slices.Contains(found, name) {
			item["signedURL"], item["error"] = c.downloadLink("/object", name, seconds), nil
		}
		links = append(links, item)
	}
	return links, err
}

func (c *call) downloadSigned() (any, error) {
	l, err := c.followed(toDownload)
	if err != nil {
		return nil, err
	}
	o, err := c.findObject(asService, c.bucket, c.name)
	return c.sender(o, "Expires", l.ExpiresAt.UTC().Format(http.TimeFormat)), err
}

func (c *call) signUpload() (any, error) {
	u := newFile{bucket: c.bucket, name: c.name, owner: c.caller.ID, upsert: c.upserts(), userMetadata: c.userMetadata()}
	if err := checkBucketName(c.bucket); err != nil {
		return nil, err
	}
	c.tx.dryRun = true
	if err := c.mayUpload(asCaller, u, c.declared(c.request.Header.Get("Content-Type"))); err != nil {
		return nil, err
	}
	path := c.bucket + "/" + c.name
	token := c.token(link{URL: path, Scope: toUpload, Owner: u.owner, Upsert: &u.upsert}, uploadLinkSeconds)
	return map[string]string{"url": "/object/upload/sign/" + path + "?token=" + token, "token": token}, nil
}

func (c *call) uploadSigned() (any, error) {
	l, err := c.followed(toUpload)
	if err == nil {
		_, err = c.receive(asService, l.Owner, l.Upsert != nil && *l.Upsert)
	}
	return map[string]string{"Key": l.URL}, err
}
