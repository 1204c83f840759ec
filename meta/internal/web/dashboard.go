package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"

	"google.golang.org/grpc/codes"
)

//go:embed dashboard
var files embed.FS

// mediaTypes stands in for the machine's own table, which may call a script text/plain. No browser would then run it.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// dashboard serves the embedded files. They hold nothing of the cluster, so they need no token.
func dashboard() http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		content, err := fs.ReadFile(files, "dashboard"+name)
		if err != nil || (r.Method != http.MethodGet && r.Method != http.MethodHead) {
			refuse(w, http.StatusNotFound, codes.NotFound, "the dashboard is at /, and the API under /v1/",
				"there is nothing to %s at %q", r.Method, r.URL.Path)
			return
		}
		w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
		_, _ = w.Write(content)
	}
}
