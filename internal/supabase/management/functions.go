package management

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/project"
)

// folderOf is where the platform says that a deployment's files are. Its clients strip that from each path.
func folderOf(d functions.Deployment) string {
	return fmt.Sprintf("/tmp/user_fn_%s_%s_%d/source", project.Ref, d.ID, d.Version)
}

func describe(d functions.Deployment) object {
	address := func(name string) string {
		return (&url.URL{Scheme: "file", Path: path.Join(folderOf(d), name)}).String()
	}
	about := object{
		"id": d.ID, "slug": d.Slug, "name": d.Slug, "status": "ACTIVE", "version": d.Version, "verify_jwt": d.VerifyJWT,
		"created_at": d.Created.UnixMilli(), "updated_at": d.Updated.UnixMilli(),
		"entrypoint_path": address(d.Entrypoint), "import_map": d.ImportMap != "",
	}
	if d.ImportMap != "" {
		about["import_map_path"] = address(d.ImportMap)
	}
	return about
}

func (x *exchange) functions(context.Context) (any, error) {
	all := []object{}
	for _, d := range x.api.Functions.List() {
		all = append(all, describe(d))
	}
	return all, nil
}

var errNoFunction = refuse(http.StatusNotFound, "Function not found")

func (x *exchange) function(context.Context) (any, error) {
	d, ok := x.api.Functions.Get(x.PathValue("slug"))
	if !ok {
		return nil, errNoFunction
	}
	return describe(d), nil
}

func (x *exchange) undeploy(context.Context) (any, error) {
	if !x.api.Functions.Delete(x.PathValue("slug")) {
		return nil, errNoFunction
	}
	return object{}, nil
}

// source gives a function's files as a form. Without that Accept the platform gives an eszip bundle.
func (x *exchange) source(context.Context) (any, error) {
	d, ok := x.api.Functions.Get(x.PathValue("slug"))
	if !ok {
		return nil, errNoFunction
	} else if !strings.Contains(x.Header.Get("Accept"), "multipart/form-data") {
		return nil, refuse(http.StatusNotImplemented, "pgtrial gives a function's files only as multipart/form-data")
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	metadata, _ := json.Marshal(object{"deno2_entrypoint_path": path.Join("source", d.Entrypoint)})
	err := form.WriteField("metadata", string(metadata))
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		part, _ := form.CreateFormFile("file", path.Join("source", name)) // a Buffer takes everything
		_, _ = io.WriteString(part, d.Files[name])
	}
	err = errors.Join(err, form.Close())
	return document{form.FormDataContentType(), body.Bytes()}, err
}

func (x *exchange) deploy(context.Context) (any, error) {
	metadata := struct {
		Name       string `json:"name"`
		Entrypoint string `json:"entrypoint_path"`
		ImportMap  string `json:"import_map_path"`
		VerifyJWT  bool   `json:"verify_jwt"`
	}{VerifyJWT: true}
	files := map[string]string{}
	err := x.eachPart(func(field, file string, content []byte) error {
		if field == "metadata" {
			return json.Unmarshal(content, &metadata)
		}
		files[path.Clean(file)] = string(content)
		return nil
	})
	if err != nil {
		return nil, unreadable(err)
	}
	f := project.Function{
		Slug: cmp.Or(x.URL.Query().Get("slug"), metadata.Name), Entrypoint: path.Clean(metadata.Entrypoint),
		VerifyJWT: metadata.VerifyJWT, Files: files,
	}
	if metadata.ImportMap != "" {
		f.ImportMap = path.Clean(metadata.ImportMap)
	}
	d, err := x.api.Functions.Deploy(f)
	if err != nil {
		return nil, refusal{http.StatusBadRequest, err}
	}
	return describe(d), nil
}

// eachPart reads a form. Unlike net/http's own reader, it keeps the folders in a file's name.
func (x *exchange) eachPart(use func(field, file string, content []byte) error) error {
	form, err := x.MultipartReader()
	for err == nil {
		var part *multipart.Part
		if part, err = form.NextPart(); err == io.EOF { //nolint:errorlint // one that is wrapped is a form that was cut short
			return nil
		} else if err != nil {
			break
		}
		_, names, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		var content []byte
		if content, err = io.ReadAll(part); err == nil {
			err = use(names["name"], names["filename"], content)
		}
	}
	return err
}

// publish is how the CLI ends a deploy of several functions. Here each was live as soon as it was sent.
func (x *exchange) publish(ctx context.Context) (any, error) {
	var listed []struct {
		Slug    string
		Version int
	}
	if err := x.read(&listed); err != nil {
		return nil, err
	}
	for _, f := range listed {
		if d, ok := x.api.Functions.Get(f.Slug); !ok || d.Version != f.Version {
			return nil, refuse(http.StatusNotImplemented, "pgtrial keeps only the last version of the function %s", f.Slug)
		}
	}
	all, err := x.functions(ctx)
	return object{"functions": all}, err
}

// secrets gives a digest in place of each value.
func (x *exchange) secrets(context.Context) (any, error) {
	all := []object{}
	for _, s := range x.api.Functions.Secrets() {
		all = append(all, object{"name": s.Name, "value": s.Digest, "updated_at": s.Updated.UTC()})
	}
	return all, nil
}

func (x *exchange) setSecrets(context.Context) (any, error) {
	var given []struct{ Name, Value string }
	if err := x.read(&given); err != nil {
		return nil, err
	}
	secrets := map[string]string{}
	for _, s := range given {
		secrets[s.Name] = s.Value
	}
	if err := x.api.Functions.SetSecrets(secrets); err != nil {
		return nil, refusal{http.StatusBadRequest, err}
	}
	return object{}, nil
}

func (x *exchange) unsetSecrets(context.Context) (any, error) {
	var names []string
	if err := x.read(&names); err != nil {
		return nil, err
	}
	if err := x.api.Functions.UnsetSecrets(names...); err != nil {
		return nil, refusal{http.StatusNotFound, err}
	}
	return object{}, nil
}
