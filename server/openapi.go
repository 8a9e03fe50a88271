package server

import (
	"bytes"
	_ "embed" // for the document
	"encoding/json"
	"errors"

	"sigs.k8s.io/yaml"
)

var (
	//go:embed openapi/openapi.yaml
	routesYAML []byte
	//go:embed openapi/schemas.yaml
	schemasYAML []byte
)

// openAPI joins the two files into one JSON document.
func openAPI() ([]byte, error) {
	var document map[string]any
	var schemas struct{ Components struct{ Schemas any } }
	routes := bytes.ReplaceAll(routesYAML, []byte("schemas.yaml#"), []byte("#"))
	if err := errors.Join(yaml.Unmarshal(routes, &document), yaml.Unmarshal(schemasYAML, &schemas)); err != nil {
		return nil, err
	}
	document["components"].(map[string]any)["schemas"] = schemas.Components.Schemas
	return json.Marshal(document)
}
