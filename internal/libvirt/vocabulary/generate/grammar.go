package main

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// pattern is an element of a RelaxNG schema.
type pattern struct {
	XMLName  xml.Name
	Name     string     `xml:"name,attr"`
	Space    string     `xml:"ns,attr"`
	Type     string     `xml:"type,attr"`
	Href     string     `xml:"href,attr"`
	Combine  string     `xml:"combine,attr"`
	Text     string     `xml:",chardata"`
	Children []*pattern `xml:",any"`
}

func (p *pattern) kind() string { return p.XMLName.Local }

// term returns the name that an element or attribute pattern has in the table.
func (p *pattern) term() string {
	switch {
	case p.kind() == "attribute":
		return "@" + p.Name
	case p.Space == "" || p.Name == "":
		return p.Name
	}
	// The prefix is the last folder but one in a URI such as .../domain/qemu/1.0.
	return path.Base(path.Dir(p.Space)) + ":" + p.Name
}

// grammar holds the definitions of one schema and the files that it includes.
type grammar struct {
	root    string // It names both the root element and its definition.
	defines map[string]*pattern
	read    map[string]bool
}

func readGrammar(folder, root string) (*grammar, error) {
	g := &grammar{root, map[string]*pattern{}, map[string]bool{}}
	if err := g.include(filepath.Join(folder, cmp.Or(map[string]string{"pool": "storagepool"}[root], root)+".rng")); err != nil {
		return nil, err
	}
	if g.defines[root] == nil {
		return nil, fmt.Errorf("%s does not define a %s; give the folder of libvirt's schemas", folder, root)
	}
	for _, define := range g.defines {
		if err := g.prepare(define, ""); err != nil {
			return nil, fmt.Errorf("%s: in %s: %w", folder, define.Name, err)
		}
	}
	return g, nil
}

func (g *grammar) include(file string) error {
	if g.read[file] {
		return nil
	}
	g.read[file] = true
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var top pattern
	if err := xml.Unmarshal(data, &top); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, p := range top.Children {
		switch earlier := g.defines[p.Name]; {
		case p.kind() == "include":
			if err := g.include(filepath.Join(filepath.Dir(file), p.Href)); err != nil {
				return err
			}
		case p.kind() == "define" && earlier != nil:
			both := &pattern{XMLName: xml.Name{Local: cmp.Or(p.Combine, earlier.Combine)}, Children: []*pattern{earlier, p}}
			g.defines[p.Name] = &pattern{XMLName: p.XMLName, Name: p.Name, Children: []*pattern{both}}
		case p.kind() == "define":
			g.defines[p.Name] = p
		}
	}
	return nil
}

// prepare hands namespaces down, and refuses the parts of RelaxNG that libvirt has
// not used so far: skipping one would give a wrong table in silence.
func (g *grammar) prepare(p *pattern, space string) error {
	switch p.kind() {
	case "ref":
		if g.defines[p.Name] == nil {
			return fmt.Errorf("%s is not defined; give a complete set of schemas", p.Name)
		}
	case "define", "element", "attribute", "choice", "group", "interleave", "optional", "zeroOrMore", "oneOrMore",
		"data", "param", "except", "value", "text", "empty", "notAllowed", "anyName", "list":
		p.Space = cmp.Or(p.Space, space)
	default:
		return fmt.Errorf("the generator does not know <%s>; teach it", p.kind())
	}
	for _, child := range p.Children {
		if err := g.prepare(child, p.Space); err != nil {
			return err
		}
	}
	return nil
}

// parts returns the patterns that p is made of.
func (g *grammar) parts(p *pattern) []*pattern {
	if p.kind() == "ref" {
		return g.defines[p.Name].Children
	}
	return p.Children
}

// impossible reports whether nothing matches p.
func (g *grammar) impossible(p *pattern) bool {
	switch p.kind() {
	case "notAllowed":
		return true
	case "element":
		return len(p.Children) == 1 && p.Children[0].kind() == "notAllowed"
	case "ref":
		return len(g.parts(p)) == 1 && g.impossible(g.parts(p)[0])
	}
	return false
}
