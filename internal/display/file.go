package display

import (
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 1 << 20
	example      = "shop.Money: '{Cents} {Currency}'"
)

// Read returns the templates in a YAML file, by the names of their types.
func Read(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("it has more than %d MiB", maxFileBytes>>20)
	}
	var templates map[string]string
	if err := yaml.Unmarshal(text, &templates); err != nil {
		return nil, fmt.Errorf("each line must be a type and a template in quotes, as in %s; %w", example, err)
	}
	_, err = Entries(templates)
	return templates, err
}
