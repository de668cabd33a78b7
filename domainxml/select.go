package domainxml

// Node is an element or, if Attr is set, its attribute of that name.
type Node struct {
	Element *Element
	Attr    string
}

// Selector picks parts of a document. Package xpath makes one from XPath expressions.
type Selector interface {
	Select(d *Document) ([]Node, error)
}
