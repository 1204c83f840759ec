package web

import (
	_ "embed" // for the document
	"encoding/json"
	"net/http"
	"sync"
)

// generated describes the gateway as it comes, before this package's codec and errors.
//
//go:embed routes/api.swagger.json
var generated []byte

// An object is a part of a JSON document.
type object = map[string]any

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(openAPI()) // if the client has gone, there is no one to tell
}

// openAPI is the generated document, with what this package does differently from the gateway.
var openAPI = sync.OnceValue(func() []byte {
	var document object
	_ = json.Unmarshal(generated, &document) // a test reads the result
	text := object{"type": "string"}
	document["info"] = object{"title": "metad", "version": "v1", "description": "A stream is one JSON object to a line."}
	document["securityDefinitions"] = object{"token": object{"type": "apiKey", "in": "header", "name": "Authorization", "description": "Bearer TOKEN"}}
	document["security"] = []object{{"token": []string{}}, {}}
	at(document, "definitions")["Failure"] = withProperties(object{"error": withProperties(object{
		"code": text, "message": text, "detail": withProperties(object{
			"hint": text, "leader": text, "revision": text, "not_applied": object{"type": "boolean"}, "applied": object{"type": "boolean"},
		}),
	})})
	for path := range at(document, "paths") {
		for method := range at(document, "paths", path) {
			correct(at(document, "paths", path, method))
		}
	}
	encoded, _ := json.MarshalIndent(document, "", "  ")
	return encoded
})

// correct gives an operation our errors, streams without their envelopes, and a key that is not in base64.
func correct(operation object) {
	responses := at(operation, "responses")
	responses["default"] = object{"description": "A refusal, or a failure.", "schema": object{"$ref": "#/definitions/Failure"}}
	if streamed := at(responses, "200", "schema", "properties", "result"); streamed != nil {
		at(responses, "200")["schema"] = streamed
	}
	parameters, _ := operation["parameters"].([]any)
	for _, p := range parameters {
		if parameter, _ := p.(object); parameter["name"] == "key" {
			delete(parameter, "format")
		}
	}
}

func withProperties(properties object) object {
	return object{"type": "object", "properties": properties}
}

// at returns the object that some keys lead to, or nil.
func at(o object, keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(object)
	}
	return o
}
