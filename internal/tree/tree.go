// Package tree opens the API's opaque documents for the packages that implement the API.
package tree

import (
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Root returns the root element of a document, or nil for a nil document.
func Root(d *domainxml.Document) *syntax.Node { return (*syntax.Node)(d.Root()) }
