package direct

import "github.com/borescope/borescope/internal/testutil/oneline"

// Render and RenderAll write values on one line, as the tests without root do.
var Render, RenderAll = oneline.Value, oneline.Values
